"""What MiniBatchKMeans, by either of its algorithms, and BisectingKMeans all promise."""

import pickle
import tracemalloc
from functools import partial

import numpy as np
import pytest
from datasets import HARD, assert_nearest, blobs, hard_case, same_partition
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

import kmeans_fast as kf
from kmeans_fast import reference

KINDS = {
    "growing": partial(kf.MiniBatchKMeans, random_state=0),
    "fixed": partial(kf.MiniBatchKMeans, batch_size=256, random_state=0),
    "bisecting": partial(kf.BisectingKMeans, random_state=0),
}
SIZES = [300, 40_000]  # fitted whole, and by samples


@pytest.fixture(params=KINDS)
def make(request):
    return KINDS[request.param]


def assert_honest(model, X, weights=None):
    labels, costs = reference.assign(X, model.cluster_centers_, model.metric)
    costs = costs if weights is None else costs * weights
    assert_array_equal(model.labels_, labels)
    assert_array_equal(model.predict(X), labels)
    assert_array_equal(model.cluster_sizes_, np.bincount(labels, minlength=model.n_clusters))
    assert model.inertia_ == pytest.approx(costs.sum(), rel=1e-6)


@pytest.mark.parametrize("n", SIZES)
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_labels_and_inertia_cover_every_row(make, n, metric):
    X = blobs(n, 6, 9)[0]
    X[:3] = 0
    weights = np.random.default_rng(0).integers(3, size=n) * 0.7
    model = make(12, metric=metric).fit(X, sample_weight=weights)
    assert_honest(model, X, weights)
    if metric == "cosine":
        assert_allclose(np.linalg.norm(model.cluster_centers_, axis=1), 1)


@pytest.mark.filterwarnings("ignore::kmeans_fast.ConvergenceWarning")
@pytest.mark.parametrize("kind", HARD)
def test_hard_data_gets_the_nearest_centres(make, kind):
    X, start = hard_case(kind, 0)
    model = make(len(start)).fit(X)
    assert model.cluster_centers_.dtype == X.dtype
    assert_nearest(X, model.cluster_centers_, model.labels_)


@pytest.mark.parametrize("n", SIZES)
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_sorted_groups_are_found_in_dense_and_sparse_rows(make, n, metric):
    X, truth = blobs(n, 20, 7, spread=0.05)
    X, truth = X[truth.argsort()], np.sort(truth)
    X[abs(X) < 0.5] *= 0.01
    for rows in X, sparse.csr_array(X):
        assert same_partition(make(7, metric=metric).fit_predict(rows), truth)


@pytest.mark.parametrize("n", SIZES)
def test_weights_decide_where_the_centres_go(make, n):
    X, truth = blobs(n, 4, 6, spread=0.01)
    weights = np.array([0, 0, 0, 1, 3, 9.0])[truth]
    model = make(3).fit(X, sample_weight=weights)
    assert same_partition(model.labels_[truth >= 3], truth[truth >= 3])
    assert model.inertia_ < 1.1 * 4 * 0.01**2 * weights.sum()


def test_faint_groups_of_very_wide_rows_are_found(make):
    """Genotypes of four populations, whose allele frequencies differ by a few points."""
    rng = np.random.default_rng(0)
    truth = rng.integers(4, size=200)
    X = rng.binomial(2, rng.normal(0.5, 0.07, (4, 16_000))[truth]).astype(np.float32)
    assert adjusted_rand_score(truth, make(4).fit_predict(X)) > 0.7


def test_threads_change_nothing_and_a_model_pickles(make):
    X = blobs(40_000, 12, 30, spread=0.8)[0].astype(np.float32)
    one, three = (make(20, n_threads=count).fit(X) for count in (1, 3))
    assert_array_equal(one.cluster_centers_, pickle.loads(pickle.dumps(three)).cluster_centers_)


def test_a_file_of_bytes_is_fitted_in_place(make, tmp_path):
    X, truth = blobs(100_000, 200, 4, spread=0.1)
    np.save(tmp_path / "rows.npy", (128 + 25 * X).astype(np.uint8))
    mapped = np.load(tmp_path / "rows.npy", mmap_mode="r")
    tracemalloc.start()
    labels = make(4).fit_predict(mapped)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < mapped.nbytes / 2
    assert same_partition(labels, truth)


@pytest.mark.parametrize("n", SIZES)
def test_too_few_distinct_rows_warn_at_the_callers_line(make, n):
    X = np.resize(np.eye(3), (n, 3))
    with pytest.warns(kf.ConvergenceWarning, match="only 3 distinct rows") as caught:
        model = make(5).fit(X)
    assert (model.inertia_, caught[0].filename) == (0, __file__)


@pytest.mark.parametrize("n", SIZES)
def test_a_bad_value_is_named_by_its_place_in_x(make, n):
    X = blobs(n, 3, 4)[0]
    X[n - 7, 2] = np.nan
    with pytest.raises(ValueError, match=f"NaN at row {n - 7}, column 2"):
        make(4).fit(X)
    with pytest.raises(ValueError, match=f"NaN at row {n - 7}, column 2"):
        make(4, init=lambda X, k, random_state: X[:k]).fit(X)


@pytest.mark.parametrize(
    "bad",
    [
        {"n_clusters": 99},
        {"init": "best"},
        {"n_init": 0},
        {"max_iter": 0},
        {"tol": -1},
        {"metric": "hamming"},
        {"verbose": "yes"},
        {"random_state": -1},
    ],
    ids=str,
)
def test_a_bad_option_is_named(make, bad):
    with pytest.raises(ValueError, match=f"^{next(iter(bad))} is"):
        make().set_params(**bad).fit(blobs(50, 2, 3)[0])


def test_progress_is_printed_on_request(make, capsys):
    X = blobs(300, 2, 3)[0]
    make(3).fit(X)
    assert not capsys.readouterr().out
    make(3, verbose=1).fit(X)
    assert capsys.readouterr().out
