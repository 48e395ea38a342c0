import gzip

import pytest

from minigpt_input.corpus.pairs import read_pairs
from minigpt_input.errors import InputError, MiniGPTWarning

PAIRS = [("Well, yes", "Eh bien, oui"), ("No, thanks", "Non, merci"), ("Tea", "Thé")]


def table(row, above=""):
    return above + "".join(row.format(*pair) for pair in PAIRS)


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        (table("{}\t{}\n"), None),
        (table("{} \t{}\t\r\n\r\n", "\ufeff\r\n"), None),
        (table('"{}","{}"\r'), None),
        (table('"{}", "{}"\n'), None),
        (table("{};{}\n", "English;French\n"), None),
        (table("7;{1};{0}\n", "My phrases\n\nid;Target;Source\n"), None),
        (table("{1}\t{0}\tCC-BY\n"), ("2", "1")),
        (table("{1}\t{0}\n", "fr\ten\n"), ("2", "1")),
        (table("{1}|{0}\n", "there|here\n"), ("here", "there")),
    ],
)
def test_a_table_as_people_save_it(tmp_path, text, columns):
    (path := tmp_path / "PAIRS.TSV.GZ").write_bytes(gzip.compress(text.encode()))
    assert read_pairs(path, columns) == PAIRS


def test_quotes_between_tabs_may_be_text(tmp_path):
    (path := tmp_path / "pairs.tsv").write_text('"quote\tK W OW1 T\n"Go," I said\tVa\n')
    assert read_pairs(path) == [('"quote', "K W OW1 T"), ('"Go," I said', "Va")]


def test_a_pair_of_numbers_is_no_header(tmp_path):
    (path := tmp_path / "pairs.csv").write_text("1,2\n2,4\n")
    assert read_pairs(path) == [("1", "2"), ("2", "4")]


def test_rows_with_an_empty_cell_are_counted(tmp_path):
    (path := tmp_path / "pairs.tsv").write_text(table("{}\t{}\n") + "Milk\t\n", "utf-8")
    with pytest.warns(MiniGPTWarning, match="left out 1 row"):
        assert read_pairs(path) == PAIRS


@pytest.mark.parametrize(
    ("text", "columns", "message"),
    [
        ("", None, "no two columns"),
        ("cat K AE1 T\n", None, "no two columns"),
        ("source,target\n", None, "no row has both"),
        ("a\tb\nc\td\ne\n", None, "pairs:3: the row has 1 cell"),
        ("a,b\nc,d\ne,f,g\n", None, "pairs:3: the row has 3 cell"),
        ("a\tb\tc\n", None, "columns 1, 2, 3; choose two with columns"),
        ("a\tb\nc\td\n", ("a", "x"), "no column is 'x'"),
        ("a\tb\n", ("0", "1"), "no column is '0'"),
        ("a\tb\n", ("1", "1"), "two different"),
        ('{"source": "a", "target": "b"}\n', None, "JSON"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, columns, message):
    (path := tmp_path / "pairs").write_text(text)
    with pytest.raises(InputError, match=message):
        read_pairs(path, columns)
