"""One timed job in a process of its own: `python -P timed_job.py JOB_AS_JSON`.

It runs as a script and imports each library only when that library is measured. A peer therefore
pays for none of this package, in time or in memory.
"""

import faulthandler
import gc
import json
import marshal
import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from types import SimpleNamespace
from typing import Any

OURS = "minigpt_input"
YOURS = "yours"
TIKTOKEN_BATCH = "tiktoken batch"  # tiktoken on a thread for each core

Job = SimpleNamespace  # see `Workload` and `_run` in harness.py for its fields
Call = Callable[[list[Any]], list[Any]]  # from inputs to outputs


def load_tokenizer(job: Job) -> Any:
    if job.side == OURS:
        from minigpt_input.tokenizers.loading import load_tokenizer

        return load_tokenizer(job.source)
    if job.side == YOURS:
        from minigpt_input.tokenizers.adopting import as_tokenizer, load_any_tokenizer

        if job.your_source:
            return load_any_tokenizer(job.your_source)
        import pickle

        with open(job.your_copy, "rb") as file:  # which the parent process has just written
            return as_tokenizer(pickle.load(file))
    if job.side == "tokenizers":
        import tokenizers

        tokenizer = tokenizers.Tokenizer.from_file(job.json_file)
        if hasattr(tokenizer, "compile"):  # from 1.0 on
            return tokenizer.compile()
        tokenizer.encode_special_tokens = True  # as ordinary text, like the other sides
        tokenizer.no_padding()
        tokenizer.no_truncation()
        return tokenizer
    if job.side == "gigatoken":
        import gigatoken

        return gigatoken.Tokenizer.from_tiktoken(job.ranks_file, job.pattern_name)
    import tiktoken

    if job.work in ("start", "whole") and job.source in tiktoken.list_encoding_names():
        return tiktoken.get_encoding(job.source)
    from tiktoken.load import load_tiktoken_bpe

    os.environ["TIKTOKEN_CACHE_DIR"] = ""  # or it would keep a copy of our temporary file
    ranks = load_tiktoken_bpe(job.ranks_file)
    # With no special token at all, its search for one stops at every character, and is slow.
    special = {"<|endoftext|>": max(ranks.values()) + 1}
    return tiktoken.Encoding(
        "peer", pat_str=job.pattern, mergeable_ranks=ranks, special_tokens=special
    )


def made_ready(job: Job, inputs: list[Any]) -> tuple[Call, list[Any]]:
    """The call to time and its inputs, with all loading done. The work "whole" times that too."""
    import numpy  # noqa: F401 (tiktoken would import it on the clock)

    tokenizer = load_tokenizer(job)
    if hasattr(tokenizer, "build_tables"):  # the peers build theirs as they load
        tokenizer.build_tables()
    if job.side == YOURS:
        tokenizer.encode_ordinary("")
        if job.work.startswith("decode"):  # it needs its own IDs for the text that ours spell
            from minigpt_input.tokenizers.loading import load_tokenizer as load_ours

            texts = load_ours(job.source).decode_batch(inputs)
            with watchdog(job.time_limit):
                inputs = tokenizer.encode_ordinary_batch(texts)
    return tokenizing(job, tokenizer), inputs


def tokenizing(job: Job, tokenizer: Any) -> Call:
    """The side's quickest call for the work. Special tokens are ordinary text to all of them."""
    if job.work.startswith("decode"):
        if job.work == "decode array" and job.side not in (OURS, YOURS):
            return each(lambda ids: tokenizer.decode(ids.tolist()))  # quicker than the array
        return each(getattr(tokenizer, "decode_as_given", tokenizer.decode))
    if job.side == YOURS:  # past our checks of its IDs, which are not its work
        return each(getattr(tokenizer, "encode_as_text", tokenizer.encode_ordinary))
    if job.side == "tokenizers":
        if hasattr(tokenizer, "encode_batch_fast"):  # before 1.0
            encode_all = tokenizer.encode_batch_fast
        else:
            encode_all = partial(tokenizer.encode_batch, encode_special_tokens=True)
        return lambda texts: [one.ids for one in encode_all(texts, add_special_tokens=False)]
    if job.side == "gigatoken" and job.cores > 1:
        tokenizer.encode_batch([""])  # its first batch imports a library of arrays
        return tokenizer.encode_batch  # type: ignore[no-any-return]
    if job.side == "gigatoken":
        return each(tokenizer.encode)
    if job.work == "batch" and job.side in (OURS, TIKTOKEN_BATCH):
        return partial(tokenizer.encode_ordinary_batch, num_threads=job.cores)
    encode = tokenizer.encode_to_numpy if job.work in ("array", "whole") else tokenizer.encode
    encode = partial(encode, disallowed_special=())
    if job.side == TIKTOKEN_BATCH:
        from concurrent.futures import ThreadPoolExecutor

        return lambda texts: list(ThreadPoolExecutor(job.cores).map(encode, texts))
    if job.side == OURS and job.work in ("array", "whole"):
        # We take all texts in one call, which our threads share. tiktoken's take a call each.
        options = {"num_threads": job.cores, "disallowed_special": ()}
        return lambda texts: list(tokenizer.encode_ragged(texts, **options))
    return each(partial(encode, num_threads=job.cores) if job.side == OURS else encode)


def each(function: Callable[[Any], Any]) -> Call:
    return lambda inputs: list(map(function, inputs))


def training(job: Job) -> tuple[Callable[[list[str]], Any], Callable[[Any], list[bytes]]]:
    """How the side trains, and how to read the new tokens, in order, from what that returns."""
    if job.side == OURS:
        import minigpt_input.tokenizers.training  # noqa: F401 (or it is imported on the clock)
        from minigpt_input.tokenizers.bpe import BPETokenizer

        return (
            lambda texts: BPETokenizer.train(
                texts, job.vocab_size, min_frequency=1, special_tokens=[]
            ),
            lambda trained: trained.vocabulary.tokens[256:],
        )
    if job.side == "rustbpe":
        import rustbpe

        peer = rustbpe.Tokenizer()
        return (
            lambda texts: peer.train_from_iterator(
                iter(texts), job.vocab_size, pattern=job.pattern
            ),
            lambda _: [bytes(token) for token, _ in peer.get_mergeable_ranks()[256:]],
        )
    if job.side == "gigatoken":
        import gigatoken

        gap = b"\xff"  # separates the documents, since no UTF-8 holds this byte
        return (
            lambda texts: gigatoken.train_bpe(
                gap.join(map(str.encode, texts)), job.vocab_size, [], separator=gap
            ),
            lambda trained: [left + right for left, right in trained[1]],
        )
    from tokenizers import Tokenizer, models, pre_tokenizers, trainers

    peer = Tokenizer(models.BPE())
    peer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(
        vocab_size=job.vocab_size, initial_alphabet=alphabet, show_progress=False
    )

    def new_tokens(_: None) -> list[bytes]:
        from minigpt_input.formats.spelling import unspell

        ids = peer.get_vocab()
        return unspell(sorted(ids, key=ids.__getitem__)[256:])

    return lambda texts: peer.train_from_iterator(texts, trainer), new_tokens


def run_command(words: list[str]) -> list[Any]:
    """`python -m minigpt_input WORDS`, inside this process so that its memory can be read."""
    import runpy

    sys.argv[1:] = words
    try:
        runpy.run_module(OURS, run_name="__main__")
    except SystemExit as ending:
        if ending.code:
            raise
    return []


def digest(outputs: Iterable[Any]) -> str:
    """A hash of texts, tokens or rows of IDs, by which two processes compare their outputs.

    >>> digest([[1, 2], [3]]) == digest([(1, 2), (3,)]) != digest([[1], [2, 3]])
    True
    """
    import hashlib

    import numpy as np

    result = hashlib.sha256()
    for output in outputs:
        data = output.encode() if isinstance(output, str) else output
        if not isinstance(data, bytes):
            data = np.asarray(data, np.uint32).tobytes()
        result.update(b"%d:" % len(data))
        result.update(data)
    return result.hexdigest()


def forget_peak_memory() -> None:
    """Reading the input is not part of the work, so neither is the memory that it took."""
    if os.access("/proc/self/clear_refs", os.W_OK):
        with open("/proc/self/clear_refs", "w") as file:
            file.write("5")


def peak_memory(cores: int) -> int | None:
    """Resident bytes at most, with those of a worker for every other core."""
    if sys.platform == "win32":
        return None
    import resource

    unit = 1 if sys.platform == "darwin" else 1024
    own = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    if sys.platform == "linux":  # where ru_maxrss starts from the peak of the parent
        with open("/proc/self/status") as file:
            own = next(int(line.split()[1]) for line in file if line.startswith("VmHWM"))
    largest_worker = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    return (own + largest_worker * (cores - 1)) * unit


def read_inputs(job: Job) -> tuple[list[Any], list[Any]]:
    """What to work on before the clock starts, and what to time."""
    with open(job.input_file, "rb") as file:
        earlier, inputs = marshal.loads(file.read())
    if job.work == "decode array" and job.side != YOURS:
        import numpy as np

        return earlier, [np.array(ids, np.uint32) for ids in inputs]
    if job.work == "train":
        return earlier, inputs * job.copies
    return earlier, [text * job.copies for text in inputs]


@contextmanager
def watchdog(seconds: float | None) -> Iterator[None]:
    """End the process after so long, even inside native code that holds the GIL."""
    if seconds:
        faulthandler.dump_traceback_later(seconds, exit=True)
    yield
    faulthandler.cancel_dump_traceback_later()


def measure(job: Job) -> dict[str, Any]:
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-job.cores :])
    earlier, inputs = read_inputs(job)
    read_outputs: Callable[[Any], list[Any]] = list
    if job.work in ("start", "whole", "command"):
        if job.work == "start":
            outputs = list(map(load_tokenizer(job).encode, inputs))
        elif job.work == "whole":
            work = tokenizing(job, load_tokenizer(job))
            with watchdog(job.time_limit):
                outputs = work(inputs)
        else:
            outputs = run_command(inputs)
        seconds = time.time() - job.launched  # the one clock that two processes share everywhere
    else:
        if job.work == "train":
            work, read_outputs = training(job)
        else:
            work, inputs = made_ready(job, inputs)
        if earlier:
            work(earlier)
        gc.collect()
        forget_peak_memory()
        with watchdog(job.time_limit):
            started = time.perf_counter()
            outputs = work(inputs)
            seconds = time.perf_counter() - started
    peak = peak_memory(job.cores)
    outputs = read_outputs(outputs)
    if job.side == YOURS and not job.work.startswith("decode"):
        from minigpt_input.tokenizers.foreign import ids_in

        outputs = list(map(ids_in, outputs))
    size = sum(map(len, outputs))
    return {"seconds": seconds, "peak_bytes": peak, "digest": digest(outputs), "output_size": size}


if __name__ == "__main__":
    given = Job(**json.loads(sys.argv[1]))
    measured = measure(given)
    with open(given.result_file, "w") as result_file:  # some peers write to standard output
        json.dump(measured, result_file)
