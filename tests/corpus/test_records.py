"""JSON arrays, CSV and TSV."""

import csv
import io
import json
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from minigpt_input.corpus import Corpus, decoding, json_streams, tables
from minigpt_input.errors import FormatError

TEXTS = ["Hello, world", 'She said "no"; café 😀', "two\r\nlines\n", " a\tb | c ", "text"]
RECORDS = [{"id": index, "text": text} for index, text in enumerate(TEXTS)]
ANY_TEXTS = st.lists(st.text('ab ,;|\t"\r\n\\]é😀', max_size=9).filter(str.strip), max_size=5)


def table(rows, **dialect):
    csv.writer(file := io.StringIO(), **dialect).writerows(rows)
    return file.getvalue()


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(RECORDS),
        json.dumps(RECORDS, indent=2),
        "\ufeff\r\n" + json.dumps(RECORDS, indent="\t", ensure_ascii=False).replace("\n", "\r\n"),
        json.dumps(RECORDS[:2]) + "\n[]\n" + json.dumps(RECORDS[2:]),
        "\n".join(json.dumps(record, indent=2) for record in RECORDS),
        "\n".join(map(json.dumps, RECORDS)),
    ],
    ids=["array", "indented", "windows", "joined", "jq", "lines"],
)
@pytest.mark.parametrize("name", ["a.JSON", "a.jsonl"])
def test_json_gives_its_records(write, name, text):
    assert list(Corpus(write(name, text))) == TEXTS


@given(ANY_TEXTS, st.integers(4, 20), st.booleans())
def test_an_array_may_be_cut_anywhere(write, texts, block, escaped):
    records = [{"n": -1.5e-7, "text": text, "more": [None, False]} for text in texts]
    name = write("a.json", json.dumps(records, indent=1, ensure_ascii=escaped))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(decoding, "BLOCK_BYTES", block)
        assert list(Corpus(name)) == texts


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[\n{"text": "a"},\n{"id": 1,\n"body": "b"}]', r":3: record 2: .*found: 'id', 'body'"),
        ('{\n"data": [{"text": "a"}]}', r":1: record 1: .*found: 'data'"),
        ('[\n{"text": "a"},\n{"text": "b', ":3: not valid JSON"),
        ('[\n{"text": "a"},\n', ":3: .*cut short"),
        ('[\n{"text": "a"}\n{"text": "b"}]', ":3: .*comma"),
        ('["a"]', "one JSON object"),
        ('[{"text": "' + "a" * 300_000, "longer than"),
    ],
    ids=range(7),
)
def test_a_bad_array_gives_its_line_and_cause(write, text, message, monkeypatch):
    monkeypatch.setattr(decoding, "BLOCK_BYTES", 16)
    monkeypatch.setattr(json_streams, "LONGEST_RECORD", 1000)
    with pytest.raises(FormatError, match=f"^a.json.*{message}"):
        list(Corpus(write("a.json", text)))


@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize(
    "above",
    [
        [],
        [["Reviews"]],
        [["Reviews", "", ""], ["", "", ""]],
        [["Exported 2024, by Ann"]],
        [["Date", "2024", "x"], ["By", "Ann", "y"], []],
        [[], ["# a comment"]],
        [["sep=;"]],
    ],
    ids=range(7),
)
def test_tables_as_people_save_them(write, above, delimiter):
    rows = [[index, text, "x"] for index, text in enumerate(TEXTS)]
    rows = [*above, ["id", "Text", "label"], *rows[:2], [], ["", "", ""], *rows[2:], [9, "", "x"]]
    assert list(Corpus(write("a.CSV", "\ufeff" + table(rows, delimiter=delimiter)))) == TEXTS


@given(ANY_TEXTS, st.sampled_from(",;\t"), st.integers(1, 3), st.integers(4, 20))
def test_tables_agree_with_the_csv_module(write, texts, delimiter, width, block):
    rows = [[text, "x", "y"][:width] for text in ["text", *texts]]
    name = write("a.csv", table(rows, delimiter=delimiter))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(decoding, "BLOCK_BYTES", block)
        assert list(Corpus(name)) == texts


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('id\ttext\n1\t"Hi"\n2\t"No," he said\n', ['"Hi"', '"No," he said']),
        ('id\ttext\n1\t"open\n2\tb\n', ['"open', "b"]),
        ("text\nHello, world\nid,text\n", ["Hello, world", "id,text"]),
        ('My reviews\nExport\n""\ntext\na, b\nc\n', ["a, b", "c"]),
        ('id, text\r1, "a, b"\r', ["a, b"]),
        ("id,text\n1,a,\n2,b,\n", ["a", "b"]),
        (",text\n0,a\n\ufeff,text\n0,b", ["a", "b"]),
        ("id,text,\n1,a\n2,b\n", ["a", "b"]),
        ("Text,text\na,b\n", ["b"]),
        ("id,text\n", []),
        ("\n", []),
    ],
)
def test_tables_that_programs_write(write, text, expected):
    assert list(Corpus(write("a.tsv", text))) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Reviews\n\nid;body\n1;a, b\n", r":3: there is no field 'text'.*found: 'id', 'body'"),
        ("id,kind\n1,text\n2,image\n", r":1: .*found: 'id', 'kind'"),
        (",kind\n0,text\n1,image\n", r":1: .*found: '', 'kind'"),
        ("id;body\n1;a, text, b\n", r":1: .*found: 'id', 'body'"),
        ("word\ntext\nmore\n", r":1: .*found: 'word'"),
        ('id,text\n1,"a\nb"\n2,c, d\n', ":4: the row has 3 cell"),
        ("id,text,label\n1,a,\n2,c, d,\n", ":3: the row has 4 cell"),
        ("id,text,label\n1,c, d,\n2,a,\n", ":3: the row has 3 cell"),
        ("id,text\n1,a\nb\n", ":3: the row has 1 cell"),
        ('id,text\n1,"a" b\n', ":2: a quoted cell"),
        ('text\n"a, b"\n"cut, sho', ":3: a quoted cell"),
        ("text,text\na,b\n", ":1: two columns"),
        ("id,text\n1," + "a" * 3000, ": a line has over"),
    ],
    ids=range(13),
)
def test_a_bad_table_gives_its_line_and_cause(write, text, message, monkeypatch):
    tables._own_csv()  # made once, with the true limit
    monkeypatch.setattr(decoding, "BLOCK_BYTES", 16)
    monkeypatch.setattr(tables, "LONGEST_ROW", 1000)
    with pytest.raises(FormatError, match=f"^a.csv{message}"):
        list(Corpus(write("a.csv", text)))


def test_a_long_cell_leaves_the_programs_csv_module_alone(write):
    limit = csv.field_size_limit()
    assert list(Corpus(write("a.csv", f"id,text\n1,{'a' * 2 * limit}"))) == ["a" * 2 * limit]
    assert csv.field_size_limit() == limit


@pytest.mark.parametrize("name", ["a.json", "a.tsv"])
def test_memory_does_not_grow_with_the_file(write, name, monkeypatch):
    monkeypatch.setattr(decoding, "BLOCK_BYTES", 1 << 14)
    texts = ["word " * 200] * 4000
    if name == "a.json":
        write(name, json.dumps([{"text": text} for text in texts]))
    else:
        write(name, table([["text", "id"], *([text, 1] for text in texts)], delimiter="\t"))
    tracemalloc.start()
    try:
        size = sum(task.size for task in Corpus(name).tasks(1 << 14, None))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert size == 4_000_000 and peak < size / 4
