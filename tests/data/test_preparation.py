import gzip
import hashlib
import json
import os
from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np
import pytest

import minigpt_input as mi
from minigpt_input.data import folder_writer, job
from minigpt_input.data.validation import held_out
from minigpt_input.errors import FormatError, InputError
from tests.support import CORPORA, corpus_text, documents_of, shared_path


def rows(tokens):
    return [tokens.document(number).tolist() for number in range(tokens.n_documents)]


def test_shards_hold_each_document_and_the_manifest_describes_them(
    corpus, tokenizer, expected, tmp_path
):
    tokens = mi.prepare([corpus], tokenizer, tmp_path / "out", shard_size=7000)
    assert rows(tokens) == expected
    manifest = json.loads((tmp_path / "out/manifest.json").read_text())
    train = manifest["splits"]["train"]
    shards = [np.load(tmp_path / "out" / shard["file"]) for shard in train["shards"]]
    assert np.concatenate(shards).tolist() == [token for row in expected for token in row]
    assert {len(shard) for shard in shards[:-1]} == {7000}
    assert [entry["sha256"] for entry in train["shards"]] == [
        hashlib.sha256(shard).hexdigest() for shard in shards
    ]
    assert (manifest["version"], manifest["dtype"]) == (1, "uint16")
    assert (train["tokens"], train["documents"]) == (len(tokens), len(expected))
    stored = mi.open_tokens(tmp_path / "out", verify=True).tokenizer
    assert stored.fingerprint == manifest["tokenizer_fingerprint"] == tokenizer.fingerprint


@pytest.mark.parametrize("name", CORPORA)
def test_ids_equal_tiktokens_document_by_document(name, gpt2, tmp_path, monkeypatch):
    reference = pytest.importorskip("tiktoken").get_encoding("gpt2")
    monkeypatch.setattr(job, "TASK_BYTES", 100_000)
    texts = documents_of(corpus_text(name)[:800_000], 170_001)
    (tmp_path / "a.txt").write_bytes("<|endoftext|>".join(texts).encode())
    marked = "a <|endoftext|> b \udc00"
    (tmp_path / "b.jsonl").write_text(json.dumps({"body": marked}))
    tokens = mi.prepare(tmp_path, gpt2, tmp_path / "out", field="body")
    assert rows(tokens) == [[*reference.encode_ordinary(text), 50256] for text in [*texts, marked]]


@pytest.mark.parametrize("task", [1 << 21, 50_000])
def test_tiny_shakespeare_gives_nanogpts_counts(gpt2, tmp_path, monkeypatch, task):
    monkeypatch.setattr(job, "TASK_BYTES", task)
    path = shared_path("tinyshakespeare.txt")
    train = mi.prepare(path, gpt2, tmp_path, end_of_text=False, validation=0.1, split_by="tail")
    val = mi.open_tokens(tmp_path, split="val")
    assert (len(train), len(val)) == (301_966, 36_059)
    assert gpt2.decode(train[:]) + gpt2.decode(val[:]) == path.read_text()


def test_the_tail_can_start_anywhere(tokenizer, tmp_path, monkeypatch):
    monkeypatch.setattr(job, "TASK_BYTES", 488)  # so that a task ends at 1,001
    text = "a cat on " * 250
    (tmp_path / "a.txt").write_text(text)
    for start in range(998, 1005):
        out, share = tmp_path / str(start), 1 - (start + 0.5) / len(text)
        mi.prepare(tmp_path / "a.txt", tokenizer, out, validation=share, split_by="tail")
        for split, part in [("train", text[:start]), ("val", text[start:])]:
            ids = [*tokenizer.encode(part), tokenizer.eot_token]
            assert rows(mi.open_tokens(out, split=split)) == [ids]


def test_validation_takes_whole_documents_by_seed(corpus, tokenizer, expected, tmp_path):
    picks = []
    for seed in range(3):
        train = mi.prepare(corpus, tokenizer, tmp_path / str(seed), validation=0.5, seed=seed)
        held = held_out(np.arange(len(expected)), 0.5, seed)
        assert rows(train) == [expected[number] for number in np.flatnonzero(~held)]
        val = mi.open_tokens(tmp_path / str(seed), split="val")
        assert rows(val) == [expected[number] for number in np.flatnonzero(held)]
        picks.append(tuple(held))
    assert len(set(picks)) == 3


@pytest.mark.parametrize("share", [0.0005, 0.1, 1 / 3, 0.37, 0.9])
def test_the_share_is_met_within_one_document(share):
    held = held_out(np.arange(10_000), share, seed=1)
    assert np.abs(held.cumsum() - share * np.arange(1, 10_001)).max() <= 1.001


def test_output_does_not_depend_on_workers(corpus, tokenizer, tmp_path, contents):
    options = {"validation": 0.2, "shard_size": 9000}
    mi.prepare(corpus, tokenizer, tmp_path / "one", workers=1, **options)
    mi.prepare(corpus, tokenizer, tmp_path / "three", workers=3, **options)
    for path in list(corpus.iterdir()):
        path.with_name(f"{path.name}.gz").write_bytes(gzip.compress(path.read_bytes()))
        path.unlink()
    with ThreadPoolExecutor(4) as executor:
        mi.prepare(corpus, tokenizer, tmp_path / "threads", executor=executor, **options)
    assert contents(tmp_path / "one") == contents(tmp_path / "three")
    assert contents(tmp_path / "one") == contents(tmp_path / "threads")


def test_large_ids_never_wrap(tmp_path):
    ranks = {bytes([byte]): byte for byte in range(256)}
    large = mi.BPETokenizer(
        "large", pat_str=r"[\s\S]", mergeable_ranks=ranks, special_tokens={"<|endoftext|>": 70_000}
    )
    (tmp_path / "a.txt").write_text("ab")
    tokens = mi.prepare(tmp_path / "a.txt", large, tmp_path / "out")
    assert tokens.dtype == np.uint32 and tokens[:].tolist() == [97, 98, 70_000]


def test_a_word_tokenizer(tmp_path):
    (tmp_path / "a.txt").write_text("b a.<|endoftext|>a c")
    words = mi.WordTokenizer.train("a b.", special_tokens=["<|endoftext|>", "<|unk|>"])
    assert rows(mi.prepare(tmp_path / "a.txt", words, tmp_path / "out")) == [
        [2, 1, 0, 3],
        [1, 4, 3],
    ]
    assert mi.open_tokens(tmp_path / "out").tokenizer.encode("b") == [2]


def test_a_second_run_checks_and_changes_nothing(corpus, tokenizer, documents, contents):
    out = corpus / "tokens"  # within the input, and still not read as text
    mi.prepare(corpus, tokenizer, out)
    before = contents(out)
    (corpus / "b.txt").touch()
    assert len(mi.prepare(corpus, tokenizer, out)) and contents(out) == before
    with pytest.raises(InputError, match="made with shard_size=268435456, not 5;"):
        mi.prepare(corpus, tokenizer, out, shard_size=5)
    with pytest.raises(InputError, match="made with tokenizer="):
        mi.prepare(corpus, mi.BPETokenizer.train(documents, 270), out)
    (corpus / "c.txt").write_text("more")
    with pytest.raises(InputError, match="other input"):
        mi.prepare(corpus, tokenizer, out)
    assert contents(out) == before


@pytest.mark.parametrize(
    "name", ["notes.txt", "manifest.json", "tokenizer.json", "train-00000.npy", "unfinished.jsonl"]
)
@pytest.mark.parametrize("data", [b"{}", b'{"mine": 1}\n'])
def test_other_data_is_never_overwritten(name, data, corpus, tokenizer, tmp_path, contents):
    (out := tmp_path / "out").mkdir()
    (out / name).write_bytes(data)
    with pytest.raises(InputError, match=r"choose a.* folder"):
        mi.prepare(corpus, tokenizer, out)
    assert contents(out) == {name: data}


def test_bad_input_leaves_the_folder_free(tokenizer, tmp_path):
    path, out = tmp_path / "a.txt", tmp_path / "out"
    for text, options, message in [
        ("", {}, "holds no text"),
        ("one text", {"validation": 0.01}, "leaves val empty.*tail"),
        ("a<|endoftext|>b", {"validation": 0.5, "split_by": "tail"}, "single text"),
        ("a", {"validation": 0.5, "split_by": "tail"}, "too short"),
        ("a", {"validation": 10}, "share"),
        ("a", {"split_by": "lines"}, "split_by"),
        ("a", {"workers": 0}, "workers"),
    ]:
        path.write_text(text)
        with pytest.raises(InputError, match=message):
            mi.prepare(path, tokenizer, out, **options)
        assert not out.exists()
    with pytest.raises(FormatError, match=r"a\.txt:1"):
        mi.prepare(mi.Corpus(path, format="jsonl"), tokenizer, out)
    with pytest.raises(InputError, match="not a tokenizer"):
        mi.prepare(path, "gpt2", out)
    plain = mi.BPETokenizer.train("a", 256, special_tokens=[])
    with pytest.raises(InputError, match="no end-of-text"):
        mi.prepare(path, plain, out)
    assert mi.prepare(path, plain, out, end_of_text=False)[:].tolist() == [97]


@pytest.mark.parametrize("piped", [False, True])
@pytest.mark.parametrize(
    ("count", "share", "message"),
    [(1, 0.01, "val empty.*split_by='tail'"), (3, 0.01, "of 3 .* share")],
)
def test_an_empty_split_is_found_before_any_encoding(
    piped, count, share, message, tokenizer, tmp_path, monkeypatch
):
    monkeypatch.setattr(job, "TASK_BYTES", 4000)
    monkeypatch.setattr(folder_writer, "encode_task", None)
    (path := tmp_path / "one.txt").write_text("<|endoftext|>".join(["a cat " * 5000] * count))
    with open(path) as file, pytest.raises(InputError, match=message):
        monkeypatch.setattr("sys.stdin", file)
        mi.prepare("-" if piped else path, tokenizer, tmp_path / "out", validation=share)
    assert not (tmp_path / "out").exists()


def test_looking_ahead_loses_nothing_of_a_pipe(corpus, tokenizer, tmp_path, monkeypatch, contents):
    mi.prepare(corpus / "b.txt", tokenizer, tmp_path / "file", validation=0.005)
    with open(corpus / "b.txt") as file:
        monkeypatch.setattr("sys.stdin", file)
        mi.prepare("-", tokenizer, tmp_path / "pipe", validation=0.005)
    assert contents(tmp_path / "pipe") == contents(tmp_path / "file")


def test_an_input_in_the_output_folder_is_not_passed_over(corpus, tokenizer, tmp_path):
    mi.prepare(corpus, tokenizer, out := tmp_path / "out")
    (out / "more.txt").write_text("more")
    with pytest.raises(InputError, match="other input"):
        mi.prepare([corpus, out / "more.txt"], tokenizer, out)
    with pytest.raises(InputError, match="must name a folder"):
        mi.prepare(corpus, tokenizer, "")


def test_workers_may_read_a_copy_with_another_time(corpus, tokenizer, expected, tmp_path):
    class OtherNode(ThreadPoolExecutor):
        """Runs each task at once, while the files have another modification time."""

        def submit(self, *arguments):
            times = {path: path.stat().st_mtime_ns for path in corpus.iterdir()}
            for path in times:
                os.utime(path, ns=(1, 1))
            wait([future := super().submit(*arguments)])
            for path, time in times.items():
                os.utime(path, ns=(time, time))
            return future

    with OtherNode(1) as executor:
        assert rows(mi.prepare(corpus, tokenizer, tmp_path / "out", executor=executor)) == expected
