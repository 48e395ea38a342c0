import json
import pickle
import tracemalloc
from itertools import islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from minigpt_input.data import DataLoader, Tokens, Windows, loader, open_tokens, sliding_windows
from minigpt_input.data.shuffling import Permutation
from minigpt_input.errors import InputError


def firsts(batches):
    """The first token of each window, which is its start when the tokens count up."""
    return [batch[0][:, 0].tolist() for batch in batches]


def sharded(ids, cuts, **options):
    return Tokens(np.split(ids, sorted(cuts)), **options)


def test_known_answers(gpt2, verdict):
    ids = gpt2.encode(verdict)
    x, y = next(iter(DataLoader(ids, context_size=4, stride=1, batch_size=1, shuffle=False)))
    assert (x.tolist(), y.tolist()) == ([[40, 367, 2885, 1464]], [[367, 2885, 1464, 1807]])
    x, y = next(iter(DataLoader(ids, context_size=4, stride=4, batch_size=8, shuffle=False)))
    assert (x[-1].tolist(), y[-1].tolist()) == ([284, 3285, 326, 11], [3285, 326, 11, 287])


@given(st.data(), st.integers(1, 6), st.integers(1, 9), st.integers(1, 5))
def test_batches_equal_a_plain_loop_across_shards(data, context, stride, batch_size):
    ids = np.array(data.draw(st.lists(st.integers(0, 3), min_size=context + 1, max_size=60)))
    cuts = data.draw(st.lists(st.integers(0, len(ids)), max_size=6))
    documents = np.concatenate([[0], np.cumsum(ids == 0)])
    batches = DataLoader(
        sharded(ids, cuts, end_of_text=0), context, stride=stride, batch_size=batch_size,
        shuffle=False, drop_last=False, document_ids=True,
    )  # fmt: skip
    starts = range(0, len(ids) - context, stride)
    assert len(list(batches)) == len(batches) == -(-len(starts) // batch_size)
    parts = map(np.concatenate, zip(*batches, strict=True))
    for part, source in zip(parts, (ids, ids[1:], documents), strict=True):
        assert part.dtype == np.int64
        assert part.tolist() == [source[start : start + context].tolist() for start in starts]


@given(st.lists(st.integers(0, 20), max_size=5), st.slices(20))
def test_shards_slice_like_one_array(cuts, where):
    ids = np.arange(20)
    tokens = sharded(ids, cuts)
    assert tokens[where].tolist() == ids[where].tolist()
    assert [tokens[index] for index in range(-20, 20)] == [*ids, *ids]
    assert list(tokens) == np.asarray(tokens).tolist() == ids.tolist()
    with pytest.raises(IndexError):
        tokens[20]


def test_sliding_windows_are_views():
    ids = np.arange(11, dtype=np.uint16)
    x, y = sliding_windows(ids, 4, 3)
    assert np.shares_memory(x, ids) and np.shares_memory(y, ids)
    assert x[:, 0].tolist() == [0, 3, 6] and np.array_equal(y, x + 1)


def test_batches_own_their_memory():
    ids = np.arange(50)
    x, y = next(iter(DataLoader(ids, 4, batch_size=1)))
    assert x.flags.c_contiguous and y.flags.c_contiguous and y.flags.writeable
    assert not np.shares_memory(x, y) and not np.shares_memory(x, ids)


def test_without_copies_batches_are_equal_and_read_only():
    copies, views = (DataLoader([*range(300)], 4, batch_size=3, copy=c) for c in (True, False))
    for expected, (x, y) in zip(copies, views, strict=True):
        assert np.array_equal(expected, (x, y)) and x.dtype == y.dtype == np.int64
        assert not x.flags.writeable and not y.flags.writeable


def test_too_few_tokens_is_an_error_with_the_sizes():
    with pytest.raises(InputError, match=r"8 tokens .* context_size 8.* needs 9"):
        DataLoader(range(8), 8, batch_size=1)
    assert len(DataLoader(range(9), 8, batch_size=1)) == 1
    with pytest.raises(InputError, match=r"17 tokens make 2 window.* batch of 4"):
        DataLoader(range(17), 8, batch_size=4)
    with pytest.raises(InputError, match="each of 2 ranks"):
        DataLoader(range(17), 8, batch_size=2, world_size=2)


@pytest.mark.parametrize(
    "options",
    [
        {"tokens": [0.5] * 9}, {"tokens": [[1] * 9]}, {"tokens": "some text"}, {"stride": 0},
        {"context_size": 2.0}, {"batch_size": 0}, {"seed": -1}, {"rank": 1}, {"document_ids": True},
    ],
)  # fmt: skip
def test_bad_arguments(options):
    with pytest.raises(InputError):
        DataLoader(**{"tokens": range(9), "context_size": 2, "batch_size": 1} | options)


@pytest.mark.parametrize("size", [1, 2, 4096, 4097, 10_000, 10_001, 99_991])
def test_the_shuffle_is_a_permutation(size):
    assert np.array_equal(np.sort(Permutation(size, 1, 2)[np.arange(size)]), np.arange(size))


def test_the_shuffle_mixes_like_a_true_one():
    size = 250_000
    order = Permutation(size, 0, 0)[np.arange(size)]
    for lag in (1, 500):  # neighbours in a row and in a column of the grid
        assert abs(np.corrcoef(order[:-lag], order[lag:])[0, 1]) < 0.01
    cells = np.histogram2d(np.arange(size), order, bins=20)[0]
    assert 280 < ((cells - 625) ** 2 / 625).sum() < 450  # chi-squared, 361 degrees of freedom


def test_a_billion_windows_need_no_index():
    ids = np.broadcast_to(np.uint16(7), 10**9 + 4)
    tracemalloc.start()
    x, _ = next(iter(DataLoader(ids, 1024, stride=1, batch_size=8)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert x.shape == (8, 1024) and peak < 20e6


def test_offsets_beyond_32_bits(tmp_path):
    start = 3_000_000 * 1024
    with open(tmp_path / "sparse.bin", "wb") as file:
        file.seek(2 * start)
        file.write(np.arange(1, 6, dtype="<u2").tobytes())
    x, y = Windows(open_tokens(tmp_path / "sparse.bin"), 4, 1024)[np.int32(3_000_000)]
    assert (x.tolist(), y.tolist()) == ([1, 2, 3, 4], [2, 3, 4, 5])
    (tmp_path / "sparse.bin").unlink()


def test_each_epoch_has_its_own_seeded_order():
    one, same, other = (DataLoader(range(101), 1, batch_size=10, seed=s) for s in (3, 3, 4))
    first, second = firsts(one), firsts(one)
    assert first != second != firsts(other) and first == firsts(same)
    assert sorted(np.ravel(first)) == sorted(np.ravel(second)) == list(range(100))
    one.set_epoch(0)
    assert firsts(one) == first and one.epoch == 1


def test_a_new_loop_starts_at_an_epochs_start():
    batches = DataLoader(range(101), 1, batch_size=10, shuffle=False)
    assert firsts(islice(batches, 2)) == firsts(islice(batches, 2))


@pytest.mark.parametrize("drop_last", [True, False])
@pytest.mark.parametrize("taken", [0, 1, 5, 10, 11])
def test_resuming_gives_the_same_batches(taken, drop_last, monkeypatch):
    monkeypatch.setattr(loader, "_GATHERED_TOKENS", 30)
    monkeypatch.setattr(loader, "_WIDENED_TOKENS", 20)
    monkeypatch.setattr(loader, "_ORDERED_GATHERS", 2)
    unbroken, stopped, resumed = (
        DataLoader(range(105), 1, batch_size=10, drop_last=drop_last) for _ in range(3)
    )
    expected = firsts(unbroken) + firsts(unbroken) + firsts(unbroken)
    seen = firsts(islice(stopped, taken))
    resumed.load_state_dict(json.loads(json.dumps(stopped.state_dict())))
    for epoch in range(resumed.epoch, 3):
        resumed.set_epoch(epoch)
        seen += firsts(resumed)
    assert seen == expected


def test_states_of_version_1_keep_their_order():
    state = {
        "version": 1, "epoch": 2, "batch": 3, "tokens": 10_001, "context_size": 1, "stride": 1,
        "batch_size": 2, "shuffle": True, "drop_last": True, "seed": 0, "world_size": 1,
    }  # fmt: skip
    batches = DataLoader(range(10_001), 1, batch_size=2)
    batches.load_state_dict(state)
    assert firsts(islice(batches, 1)) == [[9230, 4397]]
    for change, message in [
        ({"version": 2}, "upgrade"), ({"seed": 1}, "seed=1"), ({"tokens": 9}, "tokens=9"),
        ({"batch": 5000}, "batch"),
    ]:  # fmt: skip
        with pytest.raises(InputError, match=message):
            batches.load_state_dict(state | change)


@given(st.integers(12, 60), st.integers(1, 4), st.integers(1, 3), st.booleans())
def test_ranks_share_an_epoch_in_equal_batches(windows, world_size, batch_size, drop_last):
    options = {"batch_size": batch_size, "world_size": world_size, "drop_last": drop_last}
    ranks = [
        firsts(DataLoader(range(windows + 1), 1, rank=r, **options)) for r in range(world_size)
    ]
    assert len({tuple(map(len, batches)) for batches in ranks}) == 1
    seen = [start for batches in ranks for batch in batches for start in batch]
    if drop_last:
        assert len(set(seen)) == len(seen) > windows - batch_size * world_size
    else:
        assert len(set(seen)) == windows > len(seen) - world_size


@pytest.mark.parametrize("start_method", ["fork", "spawn"])
def test_windows_work_in_torchs_loader_with_workers(tmp_path, start_method):
    torch = pytest.importorskip("torch")
    np.save(tmp_path / "ids.npy", np.arange(50_000, dtype=np.uint16))
    windows = Windows(open_tokens(tmp_path / "ids.npy"), 100)
    assert windows[-1][0][0] == 49_800 and len(pickle.dumps(windows)) < 2000
    batches = torch.utils.data.DataLoader(
        windows, batch_size=64, num_workers=1, multiprocessing_context=start_method
    )
    x, y = map(torch.cat, zip(*batches, strict=True))
    assert x.dtype == torch.int64 and torch.equal(y, x + 1)
    assert x.ravel().tolist() == list(range(49_900))
    assert len(DataLoader(torch.arange(9), 4, batch_size=2)) == 1


@pytest.mark.parametrize(
    ("keywords", "remedy"),
    [
        ({"max_length": 4}, "pass context_size"),
        ({"num_workers": 0}, "leave it out"),
        ({"tokens": Windows(range(9), 4)}, "pass windows.tokens"),
    ],
)
def test_the_books_arguments_say_what_to_write(keywords, remedy):
    with pytest.raises(InputError, match=remedy):
        DataLoader(**{"tokens": range(9), "context_size": 4, "batch_size": 1} | keywords)
