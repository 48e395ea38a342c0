"""The harness: what it compares and reports. No test here depends on how fast anything is."""

import sys
from dataclasses import replace
from pydoc_data.topics import topics

import numpy as np
import pytest
import tiktoken

from minigpt_input import BPETokenizer, MiniGPTError
from minigpt_input.measure.bench import harness
from minigpt_input.measure.bench.harness import DIFFERENT, Workload, measure
from minigpt_input.measure.bench.peers import (
    ENCODERS,
    TRAINERS,
    documents_of,
    export_for_peers,
    installed,
    training_workload,
)
from minigpt_input.measure.bench.timed_job import OURS, TIKTOKEN_BATCH, digest

TEXT = topics["types"] + " naïve 中文 <|endoftext|> end\r\n"
PATIENT = 1000


@pytest.fixture(scope="module")
def tokenizer():
    return BPETokenizer.train(TEXT, 600)


def export(tokenizer, folder):
    tokenizer.save(folder / "mine.json")
    return export_for_peers(str(folder / "mine.json"), folder)


@pytest.fixture(scope="module")
def settings(tokenizer, tmp_path_factory):
    exported = export(tokenizer, tmp_path_factory.mktemp("peers"))
    assert exported.readers == list(ENCODERS)
    return exported.settings


def problems(workload):
    return {outcome.side: outcome.problem for outcome in measure(workload, 1, PATIENT)}


@pytest.mark.parametrize(
    ("work", "peers"),
    [("array", ENCODERS), ("list", ["tiktoken"]), ("batch", ["tiktoken", TIKTOKEN_BATCH])],
)
def test_every_side_gives_the_ids_of_an_independent_reference(work, peers, tokenizer, settings):
    texts = documents_of(TEXT, 9000)
    reference = tiktoken.Encoding(
        "reference",
        pat_str=tokenizer._pat_str,
        mergeable_ranks=tokenizer._mergeable_ranks,
        special_tokens={},
    )
    expected = {OURS: digest(map(reference.encode, texts))}
    workload = Workload(work, texts, peers, settings, earlier=["warm up"], expected=expected)
    assert problems(workload) == dict.fromkeys([OURS, *peers])


@pytest.mark.parametrize("work", ["array", "batch", "whole"])
def test_two_cores_and_the_whole_job_give_the_same_ids(work, tokenizer, settings):
    texts = documents_of(TEXT, 9000)
    expected = {OURS: digest(map(tokenizer.encode_ordinary, texts))}
    workload = Workload(work, texts, [TIKTOKEN_BATCH], settings, max_cores=2, expected=expected)
    assert problems(workload) == {OURS: None, TIKTOKEN_BATCH: None}


@pytest.mark.parametrize("work", ["decode array", "decode list"])
def test_decoding_gives_the_text(work, tokenizer, settings):
    ids = tokenizer.encode_ordinary(TEXT)
    workload = Workload(work, [ids], ["tiktoken"], settings, expected={OURS: digest([TEXT])})
    assert problems(workload) == {OURS: None, "tiktoken": None}


def test_each_trainer_is_checked_against_its_own_tie_rule():
    workload = training_workload(TEXT, 700, TRAINERS)
    assert problems(workload) == dict.fromkeys([OURS, *TRAINERS])
    with_one_rule = replace(workload, peers=["tokenizers"], expected={})
    assert problems(with_one_rule)["tokenizers"] == DIFFERENT


def test_training_asks_for_no_more_merges_than_the_text_holds():
    workload = training_workload("hi hi", 1000, TRAINERS)
    assert workload.settings["vocab_size"] == 258
    assert problems(workload) == dict.fromkeys([OURS, *TRAINERS])


def test_a_peer_with_other_ids_or_an_error_gets_no_figures(settings):
    wrong = settings | {"pattern": r"[\s\S]", "pattern_name": "no such pattern"}
    workload = Workload("array", [TEXT], ["tiktoken", "gigatoken"], wrong)
    ours, differing, failing = measure(workload, 2, PATIENT)
    assert len(ours.runs) == 2
    assert (differing.problem, differing.runs) == (DIFFERENT, [])
    assert failing.problem.startswith("failed: ValueError")


def test_a_failure_of_ours_is_an_error():
    with pytest.raises(MiniGPTError, match=r"our side.*missing\.txt"):
        measure(Workload("command", ["train", "missing.txt", "--vocab-size", "300"]), 1, PATIENT)


def test_sides_take_turns_and_only_further_peers_have_a_time_limit(monkeypatch):
    calls = []

    def run(workload, side, input_file, time_limit):
        calls.append((side, time_limit))
        return {"seconds": 2.0, "peak_bytes": len(calls), "digest": "same", "output_size": 1}

    monkeypatch.setattr(harness, "_run", run)
    outcomes = measure(Workload("array", ["text"], ["first", "second"]), 2, patience=3)
    first_round = [(OURS, None), ("first", None), ("second", 6.0)]
    assert calls == [*first_round, (OURS, None), ("first", None), ("second", None)]
    assert [outcome.peak_bytes for outcome in outcomes] == [4, 5, 6]


def test_a_peer_past_its_time_limit_is_stopped(monkeypatch, settings):
    monkeypatch.setattr(harness, "SHORTEST_TIME_LIMIT", 1e-4)
    workload = Workload("array", [TEXT * 20], ["tiktoken", "tokenizers"], settings)
    assert measure(workload, 1, patience=0)[2].problem.startswith("stopped after")


@pytest.mark.skipif(sys.platform == "win32", reason="Windows reports no peak memory")
def test_peak_memory_is_not_that_of_the_parent(settings):
    ballast = np.ones(400_000_000, np.uint8)
    (ours,) = measure(Workload("array", [TEXT], (), settings), 1, PATIENT)
    assert 10_000_000 < ours.peak_bytes < ballast.nbytes


def test_a_custom_pattern_leaves_out_the_peer_that_takes_only_names(tmp_path):
    tokenizer = BPETokenizer.train(TEXT, 300, pattern=r"\S+|\s+")
    assert export(tokenizer, tmp_path).readers == ["tiktoken", "tokenizers"]


def test_missing_packages_are_left_out():
    assert installed(["tiktoken", "not-a-package"]) == {"tiktoken": tiktoken.__version__}
