"""Exact silhouettes, against direct differences and scikit-learn."""

import numpy as np
import pytest
from child import output_of
from datasets import HARD, blobs
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from sklearn import metrics

import kmeans_fast as kf

X, LABELS = blobs(300, 3, 4)


def expected(X, labels):
    return metrics.silhouette_samples(cdist(X, X), labels, metric="precomputed")


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("n", "d", "k"), [(3, 1, 2), (33, 2, 20), (130, 17, 3), (257, 70, 40)])
def test_awkward_sizes(every_isa, dtype, n, d, k):
    X, labels = blobs(n, d, k)
    X, tolerance = X.astype(dtype), 20 * np.finfo(dtype).eps
    np.testing.assert_allclose(
        kf.silhouette_samples(X, labels), expected(X, labels), atol=tolerance
    )


@pytest.mark.parametrize("kind", HARD)
def test_hard_data(kind):
    X = HARD[kind](np.random.default_rng(0), len(LABELS), 5).astype(np.float32)
    np.testing.assert_allclose(kf.silhouette_samples(X, LABELS), expected(X, LABELS), atol=1e-6)


def test_labels_of_any_type_and_equal_rows():
    score = metrics.silhouette_score(X, LABELS)
    for labels in np.array([*"abcd"])[LABELS], LABELS * 10 - 1, LABELS / 2, LABELS.tolist():
        assert kf.silhouette_score(X, labels) == pytest.approx(score)
    assert kf.silhouette_score(np.ones((4, 2)), [0, 0, 1, 1]) == 0


def test_the_sample_is_scikit_learns():
    options = {"sample_size": 50, "random_state": 4}
    score = metrics.silhouette_score(X, LABELS, **options)
    assert kf.silhouette_score(X, LABELS, **options) == pytest.approx(score)


@pytest.mark.parametrize(("n", "d", "k"), [(300, 3, 4), (700, 3, 300), (1001, 65, 5)])
@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_threads_do_not_change_a_bit(form, n, d, k):
    """With few clusters a distance serves both of its rows, and with many only one."""
    X, labels = blobs(n, d, k)
    X *= abs(X) > 1
    one, many = (kf.silhouette_samples(form(X), labels, n_threads=n) for n in (1, 5))
    np.testing.assert_array_equal(one, many)
    np.testing.assert_allclose(one, expected(X, labels), atol=1e-12)


def test_ctrl_c_stops_a_run_whose_distances_would_not_fit_in_memory():
    code = """
        import signal, numpy as np, kmeans_fast as kf
        X = np.random.default_rng(0).random((2_000_000, 2), np.float32)
        labels = X[:, 0] > 0.5
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        try:
            signal.setitimer(signal.ITIMER_REAL, 0.5)
            kf.silhouette_score(X, labels)
        except KeyboardInterrupt:
            print("stopped")
    """
    assert output_of(code) == "stopped"


@pytest.mark.parametrize(
    ("X", "labels", "message"),
    [
        (X, LABELS[1:], "one value per row"),
        (X, LABELS * 0, "at least 2 clusters"),
        (X, np.arange(len(X)), "fewer clusters than rows"),
        (X[:3], [0, np.nan, 0], "NaN at row 1"),
        (X[:3], ["a", None, "a"], "all numbers or all text"),
        ([[0], [1], [np.nan]], [0, 0, 1], "X has NaN at row 2"),
        ([[0], [1], [np.inf]], [0, 0, 1], "X has infinity at row 2"),
    ],
)
def test_errors(X, labels, message):
    with pytest.raises(ValueError, match=message):
        kf.silhouette_score(X, labels)


def test_rows_of_one_direction_have_a_cosine_silhouette_of_zero():
    X = np.arange(1.0, 101)[:, None] * [1, 3, 7]
    assert not kf.silhouette_samples(X, np.arange(100) % 3, metric="cosine").any()
