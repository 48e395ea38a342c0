import pytest

import minigpt_input as mi
from minigpt_input.errors import InputError
from minigpt_input.measure import plot_sweep, sweep


def test_each_point_is_what_training_with_its_settings_gives(verdict, monkeypatch):
    trainings, train = [], mi.BPETokenizer.train
    with monkeypatch.context() as patch:
        patch.setattr(
            mi.BPETokenizer, "train", lambda *a, **k: trainings.append(k) or train(*a, **k)
        )
        points = sweep(verdict, [900, 300], min_frequencies=[2, 9], patterns=["gpt2", "cl100k"])
    assert (len(trainings), len(points)) == (2, 8)
    cut = len(verdict) - len(verdict) // 10
    seen, held_out = verdict[:cut], verdict[cut:]
    for point in points:
        settings = {"min_frequency": point.min_frequency, "pattern": point.pattern}
        tokenizer = train(seen, point.vocab_size, **settings)
        assert point.tokenizer.fingerprint == tokenizer.fingerprint
        ids, size = tokenizer.encode(held_out), len(held_out.encode())
        model = mi.NGramModel(tokenizer.n_vocab).fit(tokenizer.encode(seen))
        assert (point.n_vocab, point.bytes_per_token) == (tokenizer.n_vocab, size / len(ids))
        assert point.bits_per_byte == model.bits_per_byte(ids, size)
    assert points[3].n_vocab < 900
    assert points.best.bits_per_byte == min(point.bits_per_byte for point in points)
    drawn = plot_sweep(points).axes[1].lines[0].get_xydata().tolist()
    assert all([point.n_vocab, point.bits_per_byte] in drawn for point in points[:4])


def test_the_ends_of_documents_are_not_tokens_of_the_text():
    (point,) = sweep(iter(["ab", "ab", "ab"]), [258], test=iter(["ab", "ab"]))
    assert point.bytes_per_token == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"vocab_sizes": [100]}, "vocab_sizes"),
        ({"vocab_sizes": 1000}, "a list"),
        ({"patterns": "gpt2"}, "a list"),
        ({"patterns": ["gpt2", "gtp2"]}, "unknown pattern"),
        ({"min_frequencies": []}, "not empty"),
        ({"validation": 0}, "raise validation"),
        ({"validation": 1}, "below 1"),
        ({"test": ""}, "no text to measure on"),
        ({"order": 0}, "order"),
    ],
)
def test_bad_settings(options, message):
    with pytest.raises(InputError, match=message):
        sweep("low lower lowest " * 9, **options)
