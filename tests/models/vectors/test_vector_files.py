import gzip
import struct

import numpy as np
import pytest

from minigpt_input import WordVectors
from minigpt_input.errors import FormatError, InputError
from minigpt_input.models.vectors import vector_files
from minigpt_input.models.vectors.vector_files import FORMATS

GENSIM_OPTIONS = {"word2vec": {}, "binary": {"binary": True}, "glove": {"no_header": True}}
TEXT = b"2 2\ncat 0.5 -1\ncaf\xc3\xa9 2 0.25\n"
BINARY = b"2 2\ncat %b\ncaf\xc3\xa9 %b\n" % (
    struct.pack("<2f", 0.5, -1),
    struct.pack("<2f", 2, 0.25),
)


@pytest.fixture
def vectors():
    words = ["the", "1984", "#", "naïve", "日本", "a\u00a0b", "\u0085", "␣king", '"', "nan"]
    words += [f"word{number}" for number in range(1500)]
    generator = np.random.default_rng(0)
    shape = len(words), 7
    return WordVectors(
        words, generator.normal(size=shape) * 10.0 ** generator.integers(-9, 9, shape)
    )


def load(tmp_path, data, name="vectors", **options):
    (tmp_path / name).write_bytes(data)
    return WordVectors.load(tmp_path / name, **options)


@pytest.mark.filterwarnings("ignore::ResourceWarning")
@pytest.mark.parametrize("format", FORMATS)
def test_gensim_reads_our_files_and_we_read_its(format, vectors, tmp_path, monkeypatch):
    gensim = pytest.importorskip("gensim.models")
    monkeypatch.setattr(vector_files, "MAX_RECORD_BYTES", 500)  # records straddle the reads
    vectors.save(tmp_path / "ours", format=format)
    theirs = gensim.KeyedVectors.load_word2vec_format(tmp_path / "ours", **GENSIM_OPTIONS[format])
    assert theirs.index_to_key == vectors.words
    assert np.array_equal(theirs.vectors, vectors.vectors)

    theirs.save_word2vec_format(
        tmp_path / "theirs", binary=format == "binary", write_header=format != "glove"
    )
    for name in ("ours", "theirs"):
        loaded = WordVectors.load(tmp_path / name)
        assert loaded.words == vectors.words
        assert np.array_equal(loaded.vectors, vectors.vectors)
        assert WordVectors.load(tmp_path / name, limit=3).words == vectors.words[:3]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("euclidean_vectors.bin", {"binary": True}),
        ("word2vec_pre_kv_c", {}),
        ("test_glove.txt", {"no_header": True}),
    ],
)
def test_files_that_other_programs_wrote(name, options):
    gensim = pytest.importorskip("gensim.models")
    from gensim.test.utils import datapath

    expected = gensim.KeyedVectors.load_word2vec_format(datapath(name), **options)
    loaded = WordVectors.load(datapath(name))
    assert loaded.words == expected.index_to_key
    assert np.array_equal(loaded.vectors, expected.vectors)


def test_the_bytes_written(tmp_path):
    vectors = WordVectors(["cat", "café"], [[0.5, -1], [2, 0.25]])
    vectors.save_word2vec(tmp_path / "text")
    vectors.save_word2vec(tmp_path / "binary", binary=True)
    vectors.save_glove(tmp_path / "glove")
    written = [(tmp_path / name).read_bytes() for name in ("text", "binary", "glove")]
    assert written == [TEXT, BINARY, TEXT[4:]]


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("text.bin", TEXT),
        ("binary.txt", BINARY),
        ("glove", TEXT[4:]),
        ("packed.GZ", gzip.compress(BINARY, mtime=0)),
        ("windows", b"\xef\xbb\xbf" + TEXT.replace(b"\n", b"\r\n")),
        ("windows-glove", b"\xef\xbb\xbf" + TEXT[4:].replace(b"\n", b"\r\n")),
        ("blank-lines", b"\n" + TEXT.replace(b"\n", b" \n\n")),
        ("tabs", TEXT.replace(b" ", b"\t").rstrip()),
    ],
)
def test_every_way_of_saving_gives_the_same_vectors(name, data, tmp_path):
    loaded = load(tmp_path, data, name)
    assert (loaded.words, loaded.vectors.tolist()) == (["cat", "café"], [[0.5, -1], [2, 0.25]])


def test_binary_numbers_may_look_like_spaces_and_newlines(tmp_path):
    numbers = b"1\n \x3f\n\n\n\x3f"
    loaded = load(tmp_path, b"3 2\na " + numbers + b"b " + numbers + b"c " + bytes(8))
    assert loaded["b"].tobytes() == numbers


def test_words_with_spaces_and_a_first_line_that_looks_like_a_header(tmp_path):
    assert load(tmp_path, b"a 1 2\n. . . 3 4\n").words == ["a", ". . ."]
    assert load(tmp_path, b"3 4\nb 5\n", format="glove").words == ["3", "b"]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "line 1: expected vectors"),
        (b"0 5\n", "holds no vectors"),
        (b"just some prose\n", "line 1: expected a number such as -0.25, not 'some'"),
        (b"3 2\na 1 2\n", "promises 3 words, but 1 follow"),
        (b"1 2\na 1 2\nb 3 4\n", "promises 1 words, but 2 follow"),
        (b"999999999999 2\na 1 2\n", "promises 999,999,999,999 words"),
        (b"1 999999999\na 1\n", "1 to 65,536 numbers"),
        (b"2 2\na 1\nb 1 2\n", "line 2: expected a word and 2 numbers"),
        (b"a 1 2\n\nb 1 2 3\n", "line 3: expected a word and 2 numbers"),
        (b"a 0,5 1\n", "line 1: expected a number such as -0.25, not '0,5'"),
        (b"a 1 2\nb nan 1\n", "line 2: the vector holds NaN"),
        (b"a 1 2\na 3 4\n", "line 2: 'a' has a vector already"),
        (b"a 1 2\ncaf\xe9 3 4\n", "line 2: the word is not UTF-8"),
        (TEXT.decode().encode("utf-16"), "UTF-16"),
        (TEXT.replace(b"\n", b"\r"), "CR alone"),
        (BINARY[:-4], "binary vector 2 is cut short"),
    ],
)
def test_damage_is_named_with_its_place(data, message, tmp_path):
    with pytest.raises(FormatError, match=f"vectors: .*{message}"):
        load(tmp_path, data)


@pytest.mark.parametrize("word", ["new york", "", "a\n", "\udc80"])
def test_a_word_that_no_file_can_hold_leaves_the_old_file(word, tmp_path):
    (tmp_path / "vectors").write_bytes(TEXT)
    with pytest.raises(InputError, match="cannot hold the word"):
        WordVectors(["fine", word], np.eye(2)).save_word2vec(tmp_path / "vectors")
    assert (tmp_path / "vectors").read_bytes() == TEXT


def test_a_name_that_promises_compression_is_refused(vectors, tmp_path):
    with pytest.raises(InputError, match="uncompressed"):
        vectors.save_glove(tmp_path / "vectors.txt.gz")
