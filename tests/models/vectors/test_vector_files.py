import gzip
import struct

import numpy as np
import pytest

from minigpt_input import WordVectors
from minigpt_input.errors import FormatError, InputError, MiniGPTWarning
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


@pytest.mark.parametrize("format", FORMATS)
def test_gensim_reads_our_files_and_we_read_its(format, vectors, tmp_path, monkeypatch, gensim):
    monkeypatch.setattr(vector_files, "MAX_RECORD_BYTES", 500)  # records straddle the reads
    vectors.save(tmp_path / "ours", format=format)
    words, table = gensim.ask(
        gensim.read_vectors,
        tmp_path / "ours",
        copy_to=tmp_path / "theirs",
        **GENSIM_OPTIONS[format],
    )
    assert words == vectors.words
    assert np.array_equal(table, vectors.vectors)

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
def test_files_that_other_programs_wrote(name, options, gensim):
    words, table = gensim.ask(gensim.read_vectors, gensim.data_path(name), **options)
    loaded = WordVectors.load(gensim.data_path(name))
    assert loaded.words == words
    assert np.array_equal(loaded.vectors, table)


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
        (b"", "the file is empty"),
        (b"a,1,2\n", "line 1: expected vectors"),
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
        (b"a 1 2\nna\xefve 3 4\n", "line 2: the word is not UTF-8"),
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


def laid_out(format, rows):
    """A file of these words and vectors, written without our writer's checks."""
    header = b"" if format == "glove" else b"%d 2\n" % len(rows)
    if format == "binary":
        return header + b"".join(b"%b %b\n" % (word, struct.pack("<2f", *xy)) for word, *xy in rows)
    return header + b"".join(b"%b %d %d\n" % row for row in rows)


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("at_once", [1, 1024])
def test_a_repeated_word_keeps_its_first_vector(format, at_once, tmp_path, monkeypatch):
    monkeypatch.setattr(vector_files, "RECORDS_AT_ONCE", at_once)
    data = laid_out(format, [(b"oak", 1, 0), (b"elm", 0, 1), (b"oak", 2, 2), (b"ash", 3, 3)])
    with pytest.warns(MiniGPTWarning, match=r"1 word\(s\) occur again.*'oak' at .* [34]$"):
        loaded = load(tmp_path, data)
    assert loaded.words == ["oak", "elm", "ash"]
    assert loaded.vectors.tolist() == [[1, 0], [0, 1], [3, 3]]
    with pytest.warns(MiniGPTWarning):
        assert load(tmp_path, data, limit=3).words == ["oak", "elm"]


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(
    ("data", "word"),
    [(b"caf\xc3", "caf\ufffd"), ("首都".encode()[:-1], "首\ufffd"), (b"\xa9e", "\ufffde")],
)
def test_a_word_cut_inside_a_character_loads_with_the_rest(format, data, word, tmp_path):
    with pytest.warns(MiniGPTWarning, match="cut inside a character"):
        loaded = load(tmp_path, laid_out(format, [(data, 1, 0), (b"elm", 0, 1)]))
    assert (loaded.words, loaded.vectors.tolist()) == ([word, "elm"], [[1, 0], [0, 1]])


def test_a_bin_file_is_binary_unless_told_otherwise(tmp_path):
    vectors, path = WordVectors(["cat", "café"], [[0.5, -1], [2, 0.25]]), tmp_path / "v.BIN"
    for save in (vectors.save, vectors.save_word2vec):
        save(path)
        assert path.read_bytes() == BINARY
    vectors.save_word2vec(path, binary=False)
    assert path.read_bytes() == TEXT


@pytest.mark.parametrize("name", ["v.zst", "v.safetensors", "v.npy"])
def test_a_name_that_promises_another_format_is_refused(name, vectors, tmp_path):
    with pytest.raises(InputError, match="vectors are"):
        vectors.save(tmp_path / name)
    assert not [*tmp_path.iterdir()]
