"""Crowded threads, interruptions, many calls and scarce memory, each in a process of its own."""

import os
import sys
from textwrap import dedent

import pytest
from child import output_of

needs_proc = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
needs_plain_allocator = pytest.mark.skipif(
    "libasan" in os.environ.get("LD_PRELOAD", ""), reason="AddressSanitizer holds memory of its own"
)

# One call of each kind, which between them use every buffer. Each returns arrays to compare.
CALLS = """
import os, re, signal, sys, threading, warnings
import numpy as np, kmeans_fast as kf
from scipy import sparse

warnings.simplefilter("ignore", kf.ConvergenceWarning)

def make_calls(n, d, k, n_threads):
    rng = np.random.default_rng(0)
    X, weights = rng.random((n, d)), rng.random(n)
    thin, narrow = sparse.csr_array(X * (X > 0.7)), (255 * X).astype(np.uint8)
    shared = {"random_state": 0, "n_threads": n_threads}

    def fit(rows, weights=None, **options):
        model = kf.KMeans(k, tol=0.05, **shared, **options).fit(rows, sample_weight=weights)
        return model.cluster_centers_, model.labels_, model.transform(rows), model.score(rows)

    return [
        lambda: fit(X),
        lambda: fit(X, init=X[[0] * k], max_iter=3),
        lambda: fit(narrow, init="forgy", n_init=2),
        lambda: fit(thin, metric="cosine"),
        lambda: fit(X, weights, metric="manhattan", trim=0.05),
        lambda: kf.update(X, kf.assign(X, X[:k], n_threads=n_threads)[0], k, n_threads=n_threads),
        lambda: [kf.elbow(X, [1, 2], tol=0.05, **shared).wcss],
        lambda: fit(X, init="k-means||"),
        lambda: [kf.MiniBatchKMeans(k, **shared).fit(X).cluster_centers_],
        lambda: [kf.BisectingKMeans(k, **shared).fit(X).cluster_centers_],
        lambda: [kf.BisectingKMeans(k, **shared).fit(thin).cluster_centers_],
        lambda: [kf.silhouette_samples(X[:3000], np.arange(n)[:3000] % k, n_threads=n_threads)],
    ]

def same(results, others):
    return all(map(np.array_equal, results, others))

def status(field):
    with open("/proc/self/status") as file:
        return int(re.search(field + r":\\s*(\\d+)", file.read())[1])
"""
N_CALLS = 12


def run(code, **variables):
    return output_of(CALLS + dedent(code), OPENBLAS_NUM_THREADS="1", **variables).split()


@needs_proc
def test_64_threads_on_two_cores_give_the_bits_of_one():
    code = """
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
        for alone, crowded in zip(*(make_calls(30_000, 24, 20, count) for count in (1, 64))):
            print(same(alone(), crowded()))
        print(status("Threads") >= 64)
    """
    assert run(code) == ["True"] * (N_CALLS + 1)


def test_a_child_forked_amid_calls_of_every_kind_can_make_them():
    code = """
        calls, done = make_calls(3000, 12, 6, 3), threading.Event()
        expected = [call() for call in calls]

        def keep_calling(call):
            while not done.is_set():
                call()

        for call, results in zip(calls, expected):
            done.clear()
            threads = [threading.Thread(target=keep_calling, args=[call]) for _ in range(2)]
            [thread.start() for thread in threads]
            if (pid := os.fork()) == 0:
                signal.alarm(30)
                os._exit(not same(call(), results))
            done.set()
            [thread.join() for thread in threads]
            print(os.waitpid(pid, 0)[1])
    """
    assert run(code) == ["0"] * N_CALLS


# Each is far from its end, and has reached the named function, when the signal comes.
LONG_PHASES = {
    "plusplus_indices": "kf.KMeans(len(X) // 2, metric='cosine').fit(sparse.csr_array(X))",
    "swap_at_random": "kf.KMeans(100, tol=0.01, refine='deep').fit(X)",
    "enlarge": "kf.elbow(X, range(1, 5000), metric='manhattan', trim=0.01)",
    "grow": "kf.BisectingKMeans(len(X) // 2).fit(X)",
    "run_growing_batches": "kf.MiniBatchKMeans(len(X) // 2).fit(X)",
    "silhouettes": "kf.silhouette_score(np.tile(X, (8, 1)), np.arange(8 * len(X)) % 2)",
}


@pytest.mark.parametrize("phase", LONG_PHASES)
def test_ctrl_c_stops_each_phase_and_later_calls_are_unharmed(phase):
    code = f"""
        import time, traceback
        calls = make_calls(2000, 8, 5, 2)
        expected = [call() for call in calls]
        X = np.random.default_rng(0).random((400_000, 8), np.float32)

        def interrupt(main=threading.get_ident()):
            while not any(
                frame.f_code.co_name == {phase!r}
                for frame, _ in traceback.walk_stack(sys._current_frames()[main])
            ):
                time.sleep(0.01)
            time.sleep(0.1)
            os.kill(os.getpid(), signal.SIGINT)

        signal.signal(signal.SIGINT, signal.default_int_handler)
        signal.alarm(60)
        threading.Thread(target=interrupt, daemon=True).start()
        try:
            {LONG_PHASES[phase]}
        except KeyboardInterrupt:
            print(all(same(call(), results) for call, results in zip(calls, expected)))
    """
    assert run(code) == ["True"]


@needs_proc
@needs_plain_allocator
def test_ten_thousand_fits_leak_nothing():
    """With the collector off, as buffers that a cycle holds would pile up between its runs."""
    code = """
        import gc
        fits = make_calls(40, 3, 3, 2)
        bad = np.full((40, 3), np.nan)

        def use_after(n_fits):
            for index in range(n_fits):
                fits[index % len(fits)]()
                try:
                    index % 10 or kf.KMeans(3).fit(bad)
                except ValueError:
                    pass
            resident, n_in_cycles = status("VmRSS"), gc.collect()  # which empties the free lists
            return np.array([resident, sys.getallocatedblocks(), status("Threads")]), n_in_cycles

        gc.disable()
        (before, _), (after, n_in_cycles) = use_after(1000), use_after(10_000)
        print(*after - before, n_in_cycles)
    """
    kilobytes, objects, threads, n_in_cycles = map(int, run(code))
    assert kilobytes < 1000
    assert objects < 500
    assert threads == n_in_cycles == 0


@needs_proc
@needs_plain_allocator
def test_whichever_allocation_fails_the_error_is_memory_error():
    """The address space grows in steps until a call fits, so one buffer after another fails."""
    code = """
        import resource
        _, ceiling = resource.getrlimit(resource.RLIMIT_AS)
        ballast = []

        def within(room, call):
            resource.setrlimit(resource.RLIMIT_AS, (1024 * status("VmSize") + room, ceiling))
            try:
                return call()
            except MemoryError:
                return None
            finally:
                resource.setrlimit(resource.RLIMIT_AS, (ceiling, ceiling))

        for call in make_calls(6000, 24, 12, 2):
            expected, room = call(), 0
            # Holes in the heap could serve a whole call.
            within(0, lambda: ballast.extend(iter(lambda: bytearray(16384), None)))
            while (results := within(room, call)) is None:
                room += 16384 + room // 16
            print(room > 0 and same(results, expected))
    """
    # glibc then maps each buffer by itself, and keeps no freed memory to serve the next from.
    unpooled = {"MALLOC_MMAP_THRESHOLD_": "16384", "MALLOC_TOP_PAD_": "0", "MALLOC_ARENA_MAX": "1"}
    assert run(code, **unpooled) == ["True"] * N_CALLS
