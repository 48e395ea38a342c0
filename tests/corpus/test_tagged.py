import pytest

from minigpt_input.corpus.tagged import read_tagged
from minigpt_input.errors import InputError

SENTENCES = [[("a_b", "X"), ("1/2", "NUM"), ("#", "SYM")], [("café", "NOUN")]]


def conllu(index, word, tag):
    return "\t".join([index, word, "_", tag, *"______"]) + "\n"


LAYOUTS = [
    "a_b_X 1/2_NUM #_SYM\ncafé_NOUN\n",
    "\ta_b/X  1/2/NUM #/SYM\n\n\tcafé/NOUN",
    "a_b\tX\n1/2\tNUM\n#\tSYM\n\ncafé\tNOUN\n",
    "Word\tTag\na_b\tX\n1/2\tNUM\n#\tSYM\n\t\ncafé\tNOUN\n",
    '"a_b"\t"X"\n"1/2"\t"NUM"\n"#"\t"SYM"\n\n"café"\t"NOUN"\n',
    "-DOCSTART- -X- O\n\na_b X O\n1/2 NUM O\n# SYM O\n\ncafé NOUN O\n",
    "# text = a b\n"
    + conllu("1-2", "both", "_")
    + "\n".join("".join(conllu(str(i), *w) for i, w in enumerate(s, 1)) for s in SENTENCES),
]


@pytest.mark.parametrize("text", LAYOUTS)
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r", " \n"])
def test_every_layout_gives_the_same_sentences(text, line_end, tmp_path):
    (path := tmp_path / "a.TXT").write_bytes(
        f"\n{text}\n\n".replace("\n", line_end).encode("utf-8-sig")
    )
    assert read_tagged(path) == SENTENCES


def test_another_column_may_hold_the_tags(tmp_path):
    (path := tmp_path / "a.txt").write_text("Ann NNP PER\nran VBD O\n")
    assert read_tagged(path, column=3) == [[("Ann", "PER"), ("ran", "O")]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no tagged words"),
        ("\n \n", "no tagged words"),
        ("a_X\nb_X c\nd_X\n", "a.txt:2: 'c' is not word_TAG"),
        ("a\tX\nb\nc\tX\n", "a.txt:2: expected 2 columns"),
        ("My title\na\tX\nb\tX\n", "a.txt:1: expected 2 columns"),
        ("word,tag\na,X\n", "a.txt:1: .* a tab"),
        ("No tags here.\nNor are there any here.\n", "a.txt:.: .* word_TAG"),
    ],
)
def test_an_error_names_the_line(text, message, tmp_path):
    (path := tmp_path / "a.txt").write_text(text)
    with pytest.raises(InputError, match=message):
        read_tagged(path)
