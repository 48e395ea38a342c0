"""Both shortcuts must read what a plain loop over the merges reads."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import minigpt_input as mi
from minigpt_input.errors import FormatError
from minigpt_input.formats.merge_lookup import look_up_merges
from tests.formats.samples import hugging_face

halves = st.text('a"\\Ġ \0\ud800', min_size=1, max_size=3) | st.just("é" * 20)


@given(st.lists(st.tuples(halves, halves), min_size=1), st.booleans(), st.data())
def test_looking_up_together_is_right_or_declines(pairs, as_lines, data):
    entries = sorted({entry for pair in pairs for entry in (*pair, "".join(pair))})
    ids = {entry: 2 * index for index, entry in enumerate(data.draw(st.permutations(entries)))}
    merges = [" ".join(pair) if as_lines else list(pair) for pair in pairs]
    found = look_up_merges(merges, ids)
    if "\0" in "".join(ids) or (as_lines and " " in "".join(ids)):
        assert found is None
    else:
        assert found.tolist() == [[ids[a], ids[b], ids[a + b]] for a, b in pairs]
    del ids[data.draw(st.sampled_from(entries))]
    assert look_up_merges(merges, ids) is None


@pytest.mark.parametrize("alphabet", ["bytes", "characters"])
def test_hugging_faces_layout_gives_the_same_tokenizer(alphabet, tmp_path):
    trained = mi.BPETokenizer.train('say "a", ["b\\"], \n ok ' * 9, 280, alphabet=alphabet)
    trained.save(path := tmp_path / "new" / "tokenizer.json")
    hugging_face(path).save(str(path))
    assert mi.load_tokenizer(path).merges == trained.merges

    document = json.loads(path.read_text())
    document["model"]["merges"][-1][0] = "unheard"
    path.write_text(text := json.dumps(document, indent=2))
    line = text[: text.index("unheard")].count("\n")
    with pytest.raises(FormatError, match=f"line {line}: .*unheard"):
        mi.load_tokenizer(path)
