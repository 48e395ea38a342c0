import io

import numpy as np
import pytest

import minigpt_input as mi
from minigpt_input.errors import InputError
from minigpt_input.measure import plot_compression, plot_merge_counts, plot_positions
from minigpt_input.nn import sinusoidal_table
from tests.explainer.samples import CORPUS, small_tokenizer, tokenizer_of

TEXT = " ".join(f"{number * 7919:x}" for number in range(3000))


def test_each_point_of_compression_is_a_tokenizer_trained_to_that_size():
    figure = plot_compression([mi.BPETokenizer.train(TEXT, 600), small_tokenizer()], iter([TEXT]))
    sizes, ratios = figure.axes[0].lines[0].get_data()
    assert list(sizes) == [257, 512, 600]
    trained = [mi.BPETokenizer.train(TEXT, int(size)) for size in sizes]
    assert list(ratios) == [len(TEXT) / len(tokenizer.encode(TEXT)) for tokenizer in trained]


def test_merge_counts_and_the_cutoff():
    tokenizer = mi.BPETokenizer.train(CORPUS, 300, min_frequency=3)
    counts, cutoff = plot_merge_counts([tokenizer]).axes[0].lines
    assert tuple(counts.get_ydata()) == tokenizer.vocabulary.training.merge_counts
    assert counts.get_xdata()[0] == 1
    assert set(cutoff.get_ydata()) == {3}
    with pytest.raises(InputError, match="records no merge counts"):
        plot_merge_counts([tokenizer_of(["a b"])])


def test_a_name_is_not_read_as_a_formula():
    ranks = {bytes([byte]): byte for byte in range(256)}
    odd = mi.BPETokenizer("_$^^$", pat_str=r"\S+|\s", mergeable_ranks=ranks, special_tokens={})
    figure = plot_compression([odd], "text")
    figure.savefig(io.BytesIO(), format="svg")
    assert [text.get_text() for text in figure.axes[0].get_legend().get_texts()] == ["_$^^$"]


def test_sinusoids_are_as_similar_as_they_are_near():
    table = sinusoidal_table(16, 8)
    values, cosines = (
        axes.images[0].get_array() for axes in plot_positions(table).axes if axes.images
    )
    np.testing.assert_array_equal(values, table)
    np.testing.assert_allclose(np.diagonal(cosines), 1, atol=1e-6)
    np.testing.assert_allclose(np.diagonal(cosines, 3), cosines[0, 3], atol=1e-6)


@pytest.mark.parametrize("table", [[1.0], [[]], [["a"]], [[np.nan]], np.zeros((4097, 1))])
def test_a_table_that_cannot_be_drawn(table):
    with pytest.raises(InputError):
        plot_positions(table)


def test_a_figure_is_a_picture_without_pyplot():
    picture, _ = plot_positions(sinusoidal_table(4, 4))._repr_png_()
    assert picture.startswith(b"\x89PNG")


@pytest.mark.filterwarnings("error:Glyph")
@pytest.mark.parametrize("name", ["物語.json", "قصة 👍🏽\n.json", "\U000f0001\udcff"])
def test_a_name_in_any_script_is_drawn_or_escaped(name, caplog):
    tokenizer = small_tokenizer().truncated(260)
    tokenizer.name = name
    plot_merge_counts([tokenizer]).savefig(io.BytesIO())
    assert not [record for record in caplog.records if "findfont" in record.message]


@pytest.mark.filterwarnings("ignore::minigpt_input.errors.StoppedEarlyWarning")
@pytest.mark.parametrize("size", [258, 262, 300, 600, 3000])
def test_ticks_are_distinct_whole_numbers_and_the_end_is_labelled(size):
    tokenizer = mi.BPETokenizer.train(TEXT, size)
    for figure in (plot_merge_counts([tokenizer]), plot_compression([tokenizer], TEXT)):
        figure.draw_without_rendering()
        (axes,) = figure.axes
        low, high = axes.get_xlim()
        ticks = [tick for tick in axes.get_xticklabels() if low <= tick.get_position()[0] <= high]
        assert min(size - 257, 2) <= len(ticks) <= 10
        assert all(float(t.get_text().replace(",", "")) == t.get_position()[0] for t in ticks)
        assert not any(tick.get_text() for tick in axes.get_xticklabels(minor=True))
        assert axes.texts[0].get_text().endswith(f" at {axes.lines[0].get_xdata()[-1]:,}")
