"""A file is read as what it is, or refused with the true cause."""

import gzip
import io
import json
import lzma
import pickle
import random
import shutil
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save

from minigpt_input.corpus import Corpus, text_chunks
from minigpt_input.corpus.corpus import SkippedFilesWarning
from minigpt_input.corpus.unpacking import zstd
from minigpt_input.errors import FormatError

LINES = '{"text": "a"}\n{"text": "b"}\n'
TABLE = "id,text\n1,a\n2,b\n"
PROSE = "It was the best of times, it was the worst of times.\n" * 40


@pytest.fixture
def pipe(monkeypatch):
    def pipe(content):
        data = content.encode() if isinstance(content, str) else content
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        return "-"

    return pipe


def assert_refused(name, message, **options):
    for read in (Corpus, text_chunks):
        with pytest.raises(FormatError, match=f"^{name}: .*{message}"):
            list(read(name, **options))


def test_compression_is_known_by_content(write, pipe):
    data = LINES.encode()
    for name, packed in [
        ("a.jsonl.zst", zstd.compress(data[:9]) + zstd.compress(data[9:])),
        ("a.jsonl", zstd.compress(data)),
        ("a.jsonl.gz", lzma.compress(data)),
        ("a.jsonl.gz", gzip.compress(gzip.compress(data))),
        ("a.jsonl.xz.gz", gzip.compress(lzma.compress(data))),
    ]:
        assert list(Corpus(write(name, packed))) == ["a", "b"]
        assert list(Corpus(pipe(packed), field="text")) == ["a", "b"]
        assert "".join(text_chunks(name)) == LINES
    for _ in range(5):
        data = gzip.compress(data)
    assert_refused(write("deep.gz", data), "packed over 4 times")


@pytest.mark.parametrize(("kind", "cause"), [("gztar", "tar"), ("tar", "tar"), ("zip", "zip")])
def test_archives_are_refused_under_any_name(write, kind, cause):
    write("books/a.txt", PROSE)
    archive = Path(shutil.make_archive("archive", kind, "books"))
    for name in (archive.name, "a.txt", "a.csv", "a.jsonl"):
        assert_refused(write(name, archive.read_bytes()), f"not text, but a {cause} archive")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"%PDF-1.4\n1 0 obj\n", "a PDF"),
        (b"\x89PNG\r\n\x1a\n", "an image"),
        (b"\x93NUMPY\x01\x00", "an array"),
        (pickle.dumps([PROSE]), "a pickle"),
        (save({"wte": np.ones(2)}), "safetensors"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "git lfs pull"),
        (random.Random(0).randbytes(9000), "binary data"),
        (np.arange(9000, dtype="<u2").tobytes(), "binary data"),
    ],
    ids=range(8),
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252"])
def test_other_files_are_refused_with_their_kind(write, data, cause, encoding):
    assert_refused(write("a.txt", data), cause, encoding=encoding)


@pytest.mark.parametrize("text", ["hi", PROSE, "Все люди рождаются свободными. " * 9])
@pytest.mark.parametrize("saved_as", ["utf-16-le", "utf-16-be", "utf-16", "utf-32"])
@pytest.mark.parametrize("read_as", ["utf-8-sig", "cp1252"])
def test_wide_encodings_are_refused_until_named(write, text, saved_as, read_as):
    name = write("a.txt", text.encode(saved_as))
    assert_refused(name, f"encoding='{saved_as[:6]}", encoding=read_as)
    assert list(Corpus(name, encoding=saved_as)) == [text]


def test_a_byte_order_mark_is_not_read_as_three_letters(write):
    assert_refused(write("a.txt", "\ufeffé"), "mark of UTF-8", encoding="cp1252")


def test_the_text_format_insists(write):
    name = write("a.txt", "hi".encode("utf-16-le"))
    assert_refused(name, "format='text'")
    assert list(Corpus(name, format="text")) == list(text_chunks(name, format="text")) == ["h\0i\0"]


@pytest.mark.parametrize(
    "text",
    [
        "\0",
        "a\0b",
        PROSE + "\0" * 20 + PROSE,
        "\x1b[1mN\bN\x1b[0m\f" * 50,
        "PK is a name. BZh9 is not.",
        '{"a": 1} is an object.\n',
        "[1] A footnote\n",
        "Words, text, and more\nof it, here, too\n",
        '{\n "indented": 1\n}\n',
    ],
    ids=range(9),
)
def test_odd_text_stays_text(write, pipe, text):
    assert list(Corpus(write("a", text))) == list(Corpus(pipe(text))) == [text]


def test_nul_may_be_the_separator(write):
    assert list(Corpus(write("a", "a\0" * 99), separator="\0")) == ["a"] * 99


@pytest.mark.parametrize(
    "text",
    [LINES, "\ufeff\n" + LINES, json.dumps([{"text": "a"}, {"text": "b"}], indent=1), TABLE],
)
def test_records_with_no_telling_name_need_a_field(write, pipe, text):
    for name in (lambda: pipe(text), lambda: write("d.jsonl.1", text)):
        with pytest.raises(FormatError, match=r"looks like .*field='text'.*format='text'"):
            list(Corpus(name()))
        assert list(Corpus(name(), field="text")) == ["a", "b"]
        assert list(Corpus(name(), format="text")) == [text.removeprefix("\ufeff")]


def test_long_records_and_misnamed_ones_are_noticed(write):
    for name, text in [("a", json.dumps({"body": "x" * 99_999})), ("a.txt", LINES)]:
        with pytest.raises(FormatError, match="looks like JSON"):
            list(Corpus(write(name, text)))


def test_a_field_picks_the_column_of_a_table_saved_as_txt(write):
    name = write("a.txt", "id\ttext\r\n1\ta\r\n".encode("utf-16"))  # Excel's "Unicode Text"
    assert list(Corpus(name, field="text", encoding="utf-16")) == ["a"]
    assert list(Corpus(name, encoding="utf-16")) == ["id\ttext\r\n1\ta\r\n"]


def test_a_wrong_file_is_refused_before_any_work(write):
    corpus = Corpus([write("a.txt", PROSE), write("z.txt", b"%PDF-1.4\n")])
    with pytest.raises(FormatError, match="a PDF"):
        corpus.tasks(100, None)


SIDE_FILES = ["README.md", "LICENSE", "licence.txt", "dataset_info.json", "_committed_1"]


@pytest.mark.parametrize(("name", "text"), [("d/train/a.jsonl", LINES), ("d/notice.csv", TABLE)])
def test_a_data_sets_side_files_are_skipped(write, name, text):
    for side in [*SIDE_FILES, "_delta_log/0.json", ".hidden", "Thumbs.db"]:
        write(f"d/{side}", "{}")
    write(name, text)
    for paths, options in [("d", {}), ("d/*", {}), ("d", {"field": "text"})]:
        with pytest.warns(SkippedFilesWarning, match="LICENSE, README.md, .* and 1 more"):
            assert list(Corpus(paths, **options)) == ["a", "b"]
    assert list(Corpus(["d/README.md", name])) == ["{}", "a", "b"]
    assert len(list(Corpus("d", format="text"))) == 7


def test_a_folder_that_spark_wrote(write, pipe):
    pyarrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    table = pyarrow.table({"text": ["a", "b"]})
    write("d/_SUCCESS", "")
    parquet.write_table(table, "d/0.snappy.parquet")
    parquet.write_metadata(table.schema, "d/_common_metadata")
    with pytest.warns(SkippedFilesWarning, match="_common_metadata"):
        assert list(Corpus("d")) == ["a", "b"]
    data = Path("d/0.snappy.parquet").read_bytes()
    assert list(Corpus(write("renamed", data))) == ["a", "b"]
    with pytest.raises(FormatError, match="give a file, not a pipe"):
        list(Corpus(pipe(data)))


def test_an_output_inside_a_data_set_does_not_change_what_it_is(write):
    for name in ("d/README.md", "d/a.jsonl", "d/tokens/train-00000.npy"):
        write(name, LINES)
    corpus = Corpus("d")
    with pytest.warns(SkippedFilesWarning):
        assert list(corpus.only(corpus.sources[:2])) == ["a", "b"]


def test_other_mixes_are_read_file_by_file(write):
    for name, text in [("README.md", "read me"), ("a.jsonl", LINES), ("b.txt", "plain")]:
        write(f"d/{name}", text)
    assert list(Corpus("d")) == ["read me", "a", "b", "plain"]
    write("d/c.csv", "id,body\n1,c\n")
    with pytest.raises(FormatError, match=r"c\.csv:1: .*'body'"):
        list(Corpus("d"))


def test_source_code_keeps_every_file(write):
    files = {
        "LICENSE": "free",
        "README.md": "read me",
        "_headers": "x: y",
        "app.js.map": '{"version": 3}',
        "main.py": "pass",
        "package.json": '{\n "name": "app"\n}',
        "points.csv": "x,y\n1,2\n",
        "tsconfig.json": "// a comment\n{}",
    }
    for name, text in files.items():
        write(f"d/{name}", text)
    write("d/__pycache__/main.pyc", b"\0" * 99)
    write("d/with_records.json", '[{"text": "a"}]')
    with warnings.catch_warnings(action="error"):
        assert list(Corpus("d")) == [*files.values(), "a"]
    with pytest.raises(FormatError, match=r"package\.json.*found: 'name'"):
        list(Corpus("d/p*", field="text"))
