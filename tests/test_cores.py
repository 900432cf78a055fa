import threading
import time
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.cores import MAX_CORES_A_JOB, Cores, parallel_map
from tests.support import eventually

WAIT_SECONDS = 60


def thread_of(_item):
    time.sleep(0.002)  # long enough for a helper to come
    return threading.get_ident()


@given(st.integers(1, 5), st.lists(st.lists(st.integers(), max_size=5), max_size=10))
def test_results_keep_their_order_however_the_work_is_nested(count, rows):
    with closing(Cores(count)) as cores:
        with cores.occupy():
            texts = parallel_map(lambda row: parallel_map(str, row), rows)
        assert texts == [[str(number) for number in row] for row in rows]
        assert cores.idle == count


def test_every_idle_core_takes_part():
    all_there = threading.Barrier(3, timeout=WAIT_SECONDS)
    with closing(Cores(3)) as cores, cores.occupy():
        assert sorted(parallel_map(lambda _: all_there.wait(), range(3))) == [0, 1, 2]


def test_one_job_takes_only_so_many_cores():
    with closing(Cores(32)) as cores, cores.occupy():
        assert len(set(parallel_map(thread_of, range(100)))) <= MAX_CORES_A_JOB


def test_a_core_that_another_job_has_is_left_to_it():
    with closing(Cores(2)) as cores, cores.occupy(), cores.occupy():
        assert set(parallel_map(thread_of, range(20))) == {threading.get_ident()}


def test_a_helper_gives_way_when_another_job_comes():
    both_there, go_on = threading.Barrier(3, timeout=WAIT_SECONDS), threading.Event()
    threads = []

    def work(item):
        if item < 2:
            both_there.wait()
            go_on.wait(WAIT_SECONDS)
        return thread_of(item)

    def job():
        with cores.occupy():
            threads.extend(parallel_map(work, range(20)))

    with closing(Cores(2)) as cores:
        (first := threading.Thread(target=job)).start()
        both_there.wait()
        with cores.occupy():
            go_on.set()
            eventually(lambda: threads)
        first.join()
    assert len(set(threads[:2])) == 2
    assert set(threads[2:]) == {first.ident}


@pytest.mark.parametrize("in_helper", [False, True])
def test_an_error_reaches_the_caller_once_all_work_has_stopped(in_helper):
    both_there, caller = threading.Barrier(2, timeout=WAIT_SECONDS), threading.get_ident()

    def work(_item):
        both_there.wait()
        if (threading.get_ident() != caller) == in_helper:
            raise LookupError
        time.sleep(0.02)

    with closing(Cores(2)) as cores, cores.occupy():
        with pytest.raises(LookupError):
            parallel_map(work, range(2))
        assert cores.idle == 1
