import bz2
import gzip
import io
import json
import lzma
import re
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from minigpt_input.corpus import Corpus, decoding, file_chunks, text_chunks
from minigpt_input.corpus.unpacking import zstd
from minigpt_input.errors import FormatError, InputError
from minigpt_input.text.cuts import Cutter
from minigpt_input.text.pretokenizer import Pretokenizer, training_rules

EOT = "<|endoftext|>"
DOCUMENTS = ["one\r\ntwo\r", " café \u2028 漢字\n", f"a{EOT}b", ""]
PACKERS = {
    "": bytes,
    ".gz": gzip.compress,
    ".XZ": lzma.compress,
    ".bz2": bz2.compress,
    ".zst": zstd.compress,
}


def json_lines(documents, field="text"):
    return [json.dumps({"id": 1, field: text}, ensure_ascii=False) for text in documents]


@pytest.mark.parametrize("suffix", PACKERS)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gb18030"])
def test_plain_text_stays_exact(write, suffix, encoding):
    text = f"{EOT}one\r\n漢\r{EOT}{EOT}\n\ufefftwo{EOT}"
    name = write(f"a.txt{suffix}", PACKERS[suffix](text.encode(encoding)))
    assert list(Corpus(name, encoding=encoding)) == ["one\r\n漢\r", "\n\ufefftwo"]
    assert list(Corpus(name, encoding=encoding, separator=None)) == [text]
    assert "".join(text_chunks(name, encoding)) == text


@pytest.mark.parametrize("suffix", PACKERS)
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r", "\n \n"])
def test_json_lines_as_people_save_them(write, suffix, line_end):
    text = "\ufeff" + line_end.join(json_lines(DOCUMENTS * 20, "body"))
    corpus = Corpus(write(f"a.JSONL{suffix}", PACKERS[suffix](text.encode())), field="body")
    assert list(corpus) == DOCUMENTS * 20
    assert [text for task in corpus.tasks(99, None) for text in task.texts()] == DOCUMENTS * 20


def test_standard_input(monkeypatch):
    for options, expected in [({"format": "text"}, ['{"t": "a"}']), ({"field": "t"}, ["a"])]:
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b'{"t": "a"}')))
        assert list(Corpus("-", **options)) == expected


def test_folders_and_globs_have_a_stable_order(write):
    for name in ["c/b.txt", "c/a/z.md", "c/a.txt", "c/B.txt", "c/.hidden", "c/.git/x", "[x].txt"]:
        write(name, name)
    Path("c/a/loop").symlink_to("..")
    in_order = ["c/B.txt", "c/a/z.md", "c/a.txt", "c/b.txt"]
    assert list(Corpus(Path("c"))) == in_order
    assert list(Corpus(["[x].txt", "c/[ab].txt"])) == ["[x].txt", "c/a.txt", "c/b.txt"]
    Path("c/a/loop").unlink()
    assert list(Corpus("c/**")) == in_order


def test_missing_input_and_bad_options():
    Path("empty").mkdir()
    with pytest.raises(FileNotFoundError):
        Corpus("missing.txt")
    for paths, options, message in [
        ("*.none", {}, "no file matches"), ("empty", {}, "holds no files"), ([], {}, "no input"),
        ("-", {"encoding": "hex"}, "unknown encoding"), ("-", {"format": "xml"}, "format"),
        ("-", {"separator": "x" * 300}, "at most"),
    ]:  # fmt: skip
        with pytest.raises(InputError, match=message):
            Corpus(paths, **options)


@pytest.mark.parametrize("suffix", ["", ".gz"])
@pytest.mark.parametrize(
    ("line", "message"),
    [
        (b'{"text": "cut', "not valid JSON"), (b'{"body": "x"}', "'text'.*field.*'body'"),
        (b'{"text": null}', "must be a string, not null"), (b"[1]", "one JSON object"),
        (b'{"text": "a"} {"text": "b"}', "Extra data"),
        (b"[" * 100_000, "nested too deeply"), (b'{"text": "\xe9"}', "offset 150010.*encoding"),
    ],
    ids=range(7),
)  # fmt: skip
def test_a_bad_record_gives_its_file_and_line(write, line, message, suffix, monkeypatch):
    monkeypatch.setattr("minigpt_input.corpus.tasks.BLOCK_BYTES", 14)  # between CR and LF
    data = b'{"text": "a"}\r\n' * 10_000 + line + b'\r\n{"text": "b"}'
    corpus = Corpus(write(f"a.jsonl{suffix}", PACKERS[suffix](data)))
    with pytest.raises(FormatError, match=f"^a.jsonl{suffix}:10001: .*{message}"):
        [task.texts() for task in corpus.tasks(40_000, None)]


def test_an_endless_record_is_refused(write, monkeypatch):
    monkeypatch.setattr(file_chunks, "LONGEST_RECORD", 100_000)
    with pytest.raises(FormatError, match=r"a.jsonl:3: the line is longer"):
        list(Corpus(write("a.jsonl", "{}\n{}\n" + "x" * 2_000_000)))


def test_chunks_give_the_offset_of_a_bad_byte(write, monkeypatch):
    monkeypatch.setattr(decoding, "BLOCK_BYTES", 4)
    assert "".join(text_chunks(write("a", "\ufeffaé漢😀\ufeff"))) == "aé漢😀\ufeff"
    for tail in (b"\xff", b"\xe6\xbc"):
        with pytest.raises(FormatError, match=r"^a: .* offset 7\).*encoding"):
            list(text_chunks(write("a", "\ufeffa漢".encode() + tail)))


@pytest.mark.parametrize("suffix", [".gz", ".XZ", ".bz2", ".zst"])
def test_damaged_archives(write, suffix):
    for data in (PACKERS[suffix](b"text " * 99)[:-9], b"not packed at all"):
        with pytest.raises(FormatError, match=f"a{suffix}: cannot be unpacked"):
            list(Corpus(write(f"a{suffix}", data)))


def test_a_file_that_changes_is_noticed(write):
    corpus = Corpus(write("a.txt", "before"))
    write("a.txt", "and after")
    with pytest.raises(InputError, match="changed while"):
        list(corpus)


def test_parquet(write):
    pyarrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    table = pyarrow.table({"text": DOCUMENTS, "gaps": ["a", "b", None, "c"]})
    parquet.write_table(table, "a.parquet", row_group_size=2)
    assert list(Corpus("a.parquet")) == DOCUMENTS
    with pytest.raises(FormatError, match=r"a.parquet: row 3: .* not None"):
        list(Corpus("a.parquet", field="gaps"))
    with pytest.raises(FormatError, match=r"no field 'body'.*'text', 'gaps'"):
        list(Corpus("a.parquet", field="body"))
    with pytest.raises(FormatError, match="not a readable Parquet file"):
        list(Corpus(write("b.parquet", "text")))


@given(
    st.lists(
        st.sampled_from(["a b", "é", "漢,", "\n", "  ", "'s", "12", "\r\n", "\r", "<s> <", EOT]),
        max_size=6,
    ),
    st.lists(st.tuples(st.sampled_from([EOT, "\n\n\n", "x"]), st.integers(0, 900)), max_size=5),
    st.sampled_from([EOT, "\n\n", None]),
    st.sampled_from(["", ".gz"]),
    st.integers(300, 3000),
)
def test_tasks_keep_documents_and_pieces(write, words, runs, separator, suffix, size):
    text = "".join("".join(words) * count + ending for ending, count in runs)
    corpus = Corpus(write(f"a{suffix}", PACKERS[suffix](text.encode())), separator=separator)
    rules = training_rules("cl100k", ["<s> <", EOT])
    splitter = Pretokenizer(rules)
    documents, goes_on = [], False
    for task in corpus.tasks(size, Cutter(rules).safe_cut):
        pieces = list(map(splitter.pieces, task.texts()))
        if goes_on:
            documents[-1] += pieces.pop(0)
        documents += pieces
        goes_on = not task.ends_document
    pattern = {EOT: re.escape(EOT), "\n\n": r"(?:\r\n|\r(?!\n)|\n){2}", None: "(?!)"}[separator]
    expected = filter(None, re.split(pattern, text))
    assert documents == list(map(splitter.pieces, expected)) and not goes_on


@pytest.mark.parametrize("suffix", ["", ".gz"])
def test_a_file_with_no_newline_is_shared_out(write, suffix):
    corpus = Corpus(write(f"a{suffix}", PACKERS[suffix]("漢字，".encode() * 100_000)))
    cut = Cutter(training_rules("gpt2", [])).safe_cut
    assert max(task.size for task in corpus.tasks(50_000, cut)) < 53_000
    custom = Cutter(training_rules(r"\b\w+|\W", [])).safe_cut
    assert [task.size for task in corpus.tasks(50_000, custom)] == [900_000]
