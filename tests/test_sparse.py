"""Sparse rows give the dense result, and are neither densified nor changed."""

import pickle
import tracemalloc

import numpy as np
import pytest
from datasets import HARD, assert_nearest, blobs, exact_sq_distances, hard_case
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import kmeans_fast as kf


def thin_blobs(n=600, d=40, groups=5):
    X, _ = blobs(n, d, groups, spread=0.4)
    X[np.abs(X) < 1] = 0
    X[::50] = 0
    return X


def shuffled(X, repeats=False):
    """CSR with each row's entries backwards, and with `repeats` each split in two."""
    S = sparse.csr_array(X[:, ::-1])
    count = 2 if repeats else 1
    arrays = S.data.repeat(count) / count, (X.shape[1] - 1 - S.indices).repeat(count)
    return sparse.csr_array((*arrays, S.indptr * count), X.shape)


def with_long_indices(X):
    S = sparse.csr_array(X)
    S.indices, S.indptr = S.indices.astype(np.int64), S.indptr.astype(np.int64)
    return S


FORMS = {
    "csr_matrix": sparse.csr_matrix,
    "csc": sparse.csc_array,
    "coo": lambda X: shuffled(X, repeats=True).tocoo(),
    "lil": sparse.lil_matrix,
    "dok": sparse.dok_array,
    "bsr": lambda X: sparse.bsr_array(X, blocksize=(3, 2)),
    "int64 indices": with_long_indices,
    "unsorted": shuffled,
    "repeated": lambda X: shuffled(X, repeats=True),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_every_form_gives_the_dense_result_and_is_left_alone(form, metric):
    X = thin_blobs()
    S = FORMS[form](X)
    before = pickle.dumps(S)
    dense, thin = (kf.KMeans(5, metric=metric, random_state=0).fit(rows) for rows in (X, S))
    assert_array_equal(thin.labels_, dense.labels_)
    assert_array_equal(thin.predict(S), dense.labels_)
    assert_allclose(thin.cluster_centers_, dense.cluster_centers_, atol=1e-12)
    assert_allclose(thin.transform(S), dense.transform(X))
    assert_allclose(thin.outlier_scores(S), dense.outlier_scores(X))
    assert (thin.inertia_, thin.total_ss_, thin.score(S)) == pytest.approx(
        (dense.inertia_, dense.total_ss_, dense.score(X))
    )
    assert pickle.dumps(S) == before


@pytest.mark.parametrize(
    "options",
    [
        {"init": "forgy"},
        {"init": "random-partition"},
        {"init": lambda X, k, random_state: X[1 : k + 1]},
        {"refine": None, "n_init": 3},
    ],
    ids=["forgy", "partition", "callable", "restarts"],
)
def test_starts_and_weights(options):
    X, weights = thin_blobs(), np.arange(600) % 3
    dense, thin = (
        kf.KMeans(9, random_state=0, **options).fit(rows, sample_weight=weights)
        for rows in (X, sparse.csr_array(X))
    )
    assert_array_equal(thin.labels_, dense.labels_)


@pytest.mark.parametrize("d", [1, 40])
def test_deep_refinement(d):
    X = thin_blobs(200, d)
    dense, thin = (
        kf.KMeans(5, refine="deep", random_state=0).fit(rows) for rows in (X, sparse.csr_array(X))
    )
    assert thin.inertia_ == pytest.approx(dense.inertia_)


@pytest.mark.parametrize(("dtype", "expected"), [("f4", "f4"), ("i8", "f8"), ("?", "f8")])
def test_value_types(dtype, expected):
    X = thin_blobs().astype(dtype)
    labels = np.arange(len(X)) % 4
    centers, _ = kf.update(sparse.csr_array(X), labels, 4)
    assert centers.dtype == expected
    assert_allclose(centers, kf.update(X, labels, 4)[0], atol=1e-7)
    wide = centers.astype(np.float64) + 1e-9
    assert_allclose(kf.assign(sparse.csr_array(X), wide)[1], kf.assign(X, wide)[1], rtol=1e-12)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_the_sweep_and_its_criteria(metric):
    X = thin_blobs()
    dense, thin = (
        kf.elbow(rows, range(1, 6), metric=metric, gap=metric == "euclidean", random_state=0)
        for rows in (X, shuffled(X))
    )
    assert (thin.best_k, thin.picks) == (dense.best_k, dense.picks)
    for name, scores in dense.scores.items():
        assert_allclose(thin.scores[name], scores, rtol=1e-6)
    labels = thin.model(5).labels_
    assert_allclose(
        kf.silhouette_samples(shuffled(X), labels, metric=metric),
        kf.silhouette_samples(X, labels, metric=metric),
        atol=1e-12,
    )


@pytest.mark.parametrize("kind", HARD)
@pytest.mark.filterwarnings("ignore::kmeans_fast.ConvergenceWarning")
def test_hard_data_keeps_its_digits(kind, every_isa):
    for seed in range(3):
        X, start = hard_case(kind, seed)
        X[:, 1:] *= np.random.default_rng(seed).random(X[:, 1:].shape) < 0.5 + seed / 4
        S = shuffled(X)
        model = kf.KMeans(len(start), init=X[: len(start)], max_iter=5).fit(S)
        assert_nearest(X, model.cluster_centers_, model.labels_)
        squares = exact_sq_distances(X, model.cluster_centers_)
        assert model.inertia_ == pytest.approx(float(squares.min(axis=1).sum()), rel=1e-6, abs=0)
        assert_allclose(model.transform(S), np.sqrt(squares).astype(float), rtol=1e-6)


def test_a_column_of_timestamps_beside_words():
    X = np.c_[1.8e9 + np.arange(600) % 3 * 4, thin_blobs()]
    dense, thin = (kf.KMeans(9, random_state=0).fit(rows) for rows in (X, shuffled(X)))
    assert_array_equal(thin.labels_, dense.labels_)
    assert thin.inertia_ == pytest.approx(dense.inertia_, rel=1e-9)


def test_few_distinct_rows_have_no_wcss():
    S = sparse.csr_array(thin_blobs()[[0, 1, 2] * 30] / 3)
    with pytest.warns(kf.ConvergenceWarning, match="only 3 distinct rows"):
        assert kf.KMeans(5, random_state=0).fit(S).inertia_ == 0
    with pytest.warns(kf.ConvergenceWarning, match="only 1 distinct rows"):
        assert kf.KMeans(2).fit(sparse.csr_array((4, 3))).inertia_ == 0


def test_wide_rows_are_never_densified_and_threads_change_no_bit():
    rng = np.random.default_rng(0)
    columns = rng.integers(40_000, size=(20_000, 8)) // rng.integers(1, 500, (20_000, 8))
    S = sparse.csr_array(
        (rng.random(160_000), columns.ravel(), np.arange(20_001) * 8), (20_000, 40_000)
    )
    tracemalloc.start()
    one, three = (kf.KMeans(4, random_state=0, n_threads=n).fit(S) for n in (1, 3))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6  # of 6,400 MB
    assert one.cluster_centers_.tobytes() == three.cluster_centers_.tobytes()


def test_a_few_rows_among_many_columns():
    X = thin_blobs()
    S = sparse.hstack([sparse.csr_array((600, 50_000)), sparse.csr_array(X)], "csr")
    dense, thin = (kf.KMeans(5, init=rows[1:6]).fit(rows) for rows in (X, S))
    assert_allclose(thin.transform(S[:9]), dense.transform(X[:9]))
    assert kf.silhouette_score(S, dense.labels_) == pytest.approx(
        kf.silhouette_score(X, dense.labels_)
    )


@pytest.mark.parametrize(
    "fit",
    [
        lambda X: kf.KMeans(5, random_state=0).fit(X),
        lambda X: kf.KMeans(5, init=np.eye(5, X.shape[1], 7) + X[1:6], metric="cosine").fit(X),
        lambda X: kf.BisectingKMeans(5, tol=1e-4, random_state=0).fit(X),
        lambda X: kf.MiniBatchKMeans(5, random_state=0).fit(X),
        lambda X: kf.elbow(X, range(2, 6), random_state=0).model(5),
    ],
    ids=["KMeans", "given start", "bisecting", "mini-batch", "sweep"],
)
def test_empty_columns_change_nothing(fit):
    X = np.zeros((200, 5000))
    X[:, 100::125] = thin_blobs(200)
    dense, thin = fit(X), fit(sparse.csr_array(X))
    assert_array_equal(thin.labels_, dense.labels_)
    assert_allclose(thin.cluster_centers_, dense.cluster_centers_, atol=1e-12)
    assert thin.n_features_in_ == 5000


def set_item(at, value):
    def spoil(array):
        array[at] = value
        return array

    return spoil


@pytest.mark.parametrize("build", [sparse.csr_array, sparse.csc_array, with_long_indices])
@pytest.mark.parametrize(
    ("field", "spoil", "message"),
    [
        ("indices", set_item(3, 10**6), r"indices\[3\] is 1000000, outside 0 to"),
        ("indices", set_item(3, -1), r"indices\[3\] is -1"),
        ("indices", lambda array: array.astype(np.int64) + 2**32, r"indices\[0\] is 42949"),
        ("indices", lambda array: array[:5], "indices must be"),
        ("indices", lambda array: array + 0.5, "indices must be"),
        ("indptr", set_item(2, 10**6), "indptr must start at 0 and never fall"),
        ("indptr", set_item(0, -4), "indptr must start at 0"),
        ("indptr", set_item(-1, 10**6), "indptr ends at 1000000"),
        ("indptr", lambda array: array[:-1], "indptr must be"),
        ("data", lambda array: array[:5], "data has 5 values"),
        ("data", lambda array: array[:, None], "data must be"),
    ],
)
def test_malformed_index_arrays(build, field, spoil, message):
    X = thin_blobs()
    S = build(X)
    setattr(S, field, spoil(getattr(S, field)))
    for call in (kf.KMeans(3).fit, lambda S: kf.assign(S, X[:3]), lambda S: kf.assign(X, S)):
        with pytest.raises(ValueError, match=f"malformed sparse matrix: .*{message}"):
            call(S)


def test_refusals():
    S = sparse.coo_array(thin_blobs())
    with pytest.raises(ValueError, match="'manhattan' is not built for sparse X"):
        kf.KMeans(2, metric="manhattan").fit(S)
    with pytest.raises(ValueError, match="X is sparse, and must be dense here"):
        kf.trace(S, 2)
    with pytest.raises(ValueError, match="X must be 2-D"):
        kf.KMeans(2).fit(sparse.coo_array(np.ones(5)))
    S.data[70] = np.inf
    with pytest.raises(ValueError, match=f"infinity at row {S.row[70]}, column {S.col[70]}"):
        kf.KMeans(2).fit(S)
    S.row[9] = 600
    with pytest.raises(ValueError, match=r"row\[9\] is 600, outside 0 to 599"):
        kf.KMeans(2).fit(S)
