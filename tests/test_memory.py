"""Input is left alone, and working memory stays within the promise."""

import sys

import numpy as np
import pytest
from child import output_of
from datasets import blobs

import kmeans_fast as kf

MB = 1 << 20
# Prints how far the peak resident size rose during CALL, in bytes.
MEASURE = """
import re, sys, warnings
import numpy as np, kmeans_fast as kf

def resident(field):
    with open("/proc/self/status") as status:
        return 1024 * int(re.search(field + r":\\s*(\\d+)", status.read())[1])

warnings.simplefilter("ignore", kf.ConvergenceWarning)
n, d, k = map(int, sys.argv[1:4])
X = np.random.default_rng(0).random((n, d), np.float32)
model = kf.KMeans(k, init=X[:k].copy(), max_iter=4, refine=None, n_threads=2)
{prepare}
before = resident("VmRSS")
{call}
print(resident("VmHWM") - before)
"""

needs_proc = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def growth(n, d, k, call, *arguments, prepare=""):
    return int(output_of(MEASURE.format(prepare=prepare, call=call), n, d, k, *arguments))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_arguments_are_neither_changed_nor_kept(dtype):
    X, labels = blobs(3000, 20, 4)
    X, labels, weights = X.astype(dtype), labels.astype(np.int32), np.linspace(0, 1, 3000)
    start = X[[0, 0, 1, 2]]
    given = [X, labels, weights, start]
    copies = [array.copy() for array in given]
    model = kf.KMeans(4, init=start, copy_x=False).fit(X, sample_weight=weights)
    results = [
        model.cluster_centers_,
        model.transform(X),
        *kf.assign(X, start),
        *kf.update(X, labels, 4, weights),
        *kf.kmeans_plusplus(X, 1, sample_weight=weights),
    ]
    np.testing.assert_equal(given, copies)
    assert not any(np.shares_memory(result, array) for result in results for array in given)


@needs_proc
def test_float_rows_are_not_copied():
    call = "model.fit(X).predict(X); kf.assign(X, np.float64(model.init)); kf.kmeans_plusplus(X, k)"
    assert growth(80_000, 256, 5, call) < 80_000 * 256 * 4 / 2


@needs_proc
@pytest.mark.parametrize(("n", "d", "k"), [(1_000_000, 2, 300), (100_000, 24, 1500)])
def test_many_clusters_stay_within_the_budget(n, d, k):
    assert growth(n, d, k, "model.fit(X)") < 64 * MB + n * d * 4 / 2 + 64 * n


@needs_proc
@pytest.mark.parametrize("metric", ["cosine", "manhattan"])
def test_trimming_with_weights_stays_within_the_budget(metric):
    n, call = 3_000_000, f"kf.KMeans(k, metric={metric!r}, trim=0.05, max_iter=2).fit(X, None, w)"
    assert growth(n, 2, 3, call, prepare="w = np.linspace(1, 2, n)") < 64 * MB + (4 + 64) * n


@needs_proc
def test_rows_of_a_memmap_are_not_cached(tmp_path):
    """The file's pages are resident beforehand. Codes for them would take a byte a value."""
    prepare = "np.save(sys.argv[4], X); kept, X = X, np.load(sys.argv[4], 'r')[1:]; X.max()"
    call = "model.set_params(init='k-means++').fit(X)"
    assert growth(80_000, 256, 8, call, tmp_path / "X.npy", prepare=prepare) < 80_000 * 256 * 0.75


@needs_proc
@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_a_frame_is_converted_with_one_copy(library):
    prepare = f"""
import {library} as library
frame = library.DataFrame({{str(j): X[:, j].astype("if"[j % 2]) for j in range(d)}})
ballast = np.ones(max(resident("VmHWM") - resident("VmRSS"), 0), np.uint8)  # up to the peak so far
"""
    assert growth(250_000, 64, 2, "model.fit(frame)", prepare=prepare) < 1.7 * 250_000 * 64 * 8


@needs_proc
@pytest.mark.parametrize(("n", "d", "k"), [(8000, 2, 4000), (2016, 4096, 3)])
def test_silhouettes_on_many_threads_stay_within_the_budget(n, d, k):
    call = "kf.silhouette_score(X, np.arange(n) % k, n_threads=64)"
    assert growth(n, d, k, call) < 64 * MB + n * d * 4 / 2 + 64 * n
