import threading

import pytest

from minigpt_input.threads import Workers


@pytest.mark.parametrize("threads", [0, 1, 3])
@pytest.mark.parametrize(("ahead", "alone"), [(0, 0), (2, 5), (200, 0)])
def test_results_come_in_order_and_threads_end(threads, ahead, alone):
    before = threading.active_count()
    with Workers(threads) as workers:
        squares = workers.map(lambda number: number**2, range(100), ahead, alone)
        assert [*workers.map(str, squares, ahead, delay=1)] == [str(n**2) for n in range(100)]
    assert threading.active_count() == before


def test_an_error_comes_after_the_results_before_it():
    before, results = threading.active_count(), []
    with pytest.raises(ZeroDivisionError), Workers(2) as workers:
        for result in workers.map(lambda number: 6 // number, [3, 2, 0, 1, "x"], ahead=9):
            results.append(result)
    assert results == [2, 3]
    assert threading.active_count() == before


def test_a_waiting_caller_does_tasks_itself():
    """Neither task ends unless both run at the same time, and there is only one worker."""
    both = threading.Barrier(2, timeout=60)
    with Workers(1) as workers:
        assert sorted(workers.map(lambda _: both.wait(), "ab", ahead=2)) == [0, 1]


def test_a_lower_delay_goes_first():
    busy, release, order = threading.Event(), threading.Event(), []

    def hold_up(_):
        busy.set()
        release.wait(60)

    def late_items():
        yield "late"
        assert [*workers.map(order.append, ["early"], ahead=1)] == [None]
        release.set()

    def one_item():
        yield None
        busy.wait(60)  # from here on, the caller does all tasks, in the order of the queue
        assert [*workers.map(order.append, late_items(), ahead=1, delay=1)] == [None]

    with Workers(1) as workers:
        assert [*workers.map(hold_up, one_item(), ahead=1)] == [None]
    assert order == ["early", "late"]
