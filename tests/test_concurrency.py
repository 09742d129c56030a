"""Python threads and Ctrl-C."""

import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from child import output_of
from datasets import blobs

import kmeans_fast as kf
from kmeans_fast import _core


def test_concurrent_fits_equal_fits_in_turn():
    """The sizes cover restarts side by side and split passes, which compete for one pool."""

    def fit(seed):
        X, _ = blobs([60, 900, 30_000][seed % 3], 5, 6, seed=seed)
        model = kf.KMeans(6, n_init=3, refine=None, random_state=seed, n_threads=3).fit(X)
        return model.cluster_centers_.tobytes(), model.labels_.tobytes()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(fit, range(18))) == list(map(fit, range(18)))


def test_one_model_serves_many_threads():
    X, _ = blobs(40_000, 16, 40)
    model = kf.KMeans(40, init=X[:40]).fit(X)
    with ThreadPoolExecutor(4) as pool:
        parts = list(pool.map(model.predict, np.split(X, 20)))
    np.testing.assert_array_equal(np.concatenate(parts), model.labels_)


def test_a_caller_that_works_alone_takes_the_place_of_a_worker():
    """So that joblib's threads, one for each core, are not joined by a whole pool."""
    entered, released = threading.Event(), threading.Event()
    caller = threading.Thread(
        target=_core.run_side_by_side, args=(lambda _: (entered.set(), released.wait()), 2, 2)
    )

    def threads_used():
        used = set()
        _core.run_side_by_side(lambda _: (used.add(threading.get_ident()), time.sleep(0.01)), 20, 3)
        return len(used)

    # The caller starts while the pool is busy, and is still at work once it is free.
    _core.run_side_by_side(lambda index: index or (caller.start(), entered.wait()), 2, 2)
    beside_it = threads_used()
    released.set()
    caller.join()
    assert (beside_it, threads_used()) == (2, 3)


@pytest.mark.parametrize("step", ["assign", "fit"])
def test_other_threads_run_during_a_call(step):
    """With switching on a timer put off, the waiting thread runs only if the GIL is released."""
    X, _ = blobs(20_000, 8, 10)
    centers, go, ran = X[:10], threading.Event(), threading.Event()
    model = kf.KMeans(10, init=centers, n_threads=1)
    call = {"assign": lambda: kf.assign(X, centers, n_threads=1), "fit": lambda: model.fit(X)}[step]
    thread = threading.Thread(target=lambda: go.wait() and ran.set())
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        thread.start()
        go.set()
        assert any(call() and ran.is_set() for _ in range(2000))
    finally:
        sys.setswitchinterval(interval)
        thread.join()


# Each call would take minutes or hours, so the child outlives its limit unless it is interrupted.
LONG_CALLS = {
    "one pass": "kf.assign(X, X, n_threads=2)",
    "ties": "kf.assign(X, 0 * X, n_threads=2)",
    "seeding": "kf.kmeans_plusplus(X, len(X), n_threads=2)",
    "fit": "kf.KMeans(len(X) // 2, init=X[::2], n_threads=2).fit(X)",
    "restarts": "kf.KMeans(2000, n_init=2000, refine=None, n_threads=2).fit(X[:4000])",
}


@pytest.mark.parametrize("call", LONG_CALLS)
def test_ctrl_c_stops_a_long_call_and_the_next_one_works(call):
    code = f"""
        import os, signal, threading
        import numpy as np, kmeans_fast as kf

        X = np.random.default_rng(0).random((2_000_000, 8), np.float32)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        signal.alarm(30)
        threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            {LONG_CALLS[call]}
        except KeyboardInterrupt:
            print(kf.update(X, np.zeros(len(X), int), 1, n_threads=2)[1])
    """
    assert output_of(code) == "[2000000.]"
