"""The sweep: its solutions, its ranges, its options and its result."""

import pickle
import tracemalloc

import numpy as np
import pytest
from datasets import HARD, assert_nearest, blobs

import kmeans_fast as kf

X, _ = blobs(600, 3, 5, spread=0.1, seed=1)


def assert_sound(sweep, X, weights=None):
    assert (np.diff(sweep.wcss) <= 0).all()
    for k, wcss in zip(sweep.ks, sweep.wcss, strict=True):
        model = sweep.model(k)
        assert_nearest(X, model.cluster_centers_, model.labels_)
        squares = ((X - model.cluster_centers_.astype(float)[model.labels_]) ** 2).sum(axis=1)
        assert wcss == model.inertia_
        np.testing.assert_allclose(wcss, np.sum(squares * (1 if weights is None else weights)))
        np.testing.assert_array_equal(model.cluster_sizes_, np.bincount(model.labels_, minlength=k))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("kind", HARD)
def test_wcss_never_rises_and_models_agree_with_it(kind, dtype):
    X = HARD[kind](np.random.default_rng(0), 500, 4).astype(dtype)
    assert_sound(kf.elbow(X, range(1, 13), random_state=0), X)


@pytest.mark.parametrize("ks", [[1], [7], [2, 3], [1, 30], [3, 4, 19, 40], range(1, 41)])
def test_any_increasing_range_works_up_to_the_number_of_rows(ks):
    sweep = kf.elbow(X[:40], ks, random_state=0)
    assert sweep.ks.tolist() == list(ks)
    assert_sound(sweep, X[:40])


@pytest.mark.parametrize(
    ("ks", "expected"), [(range(1, 9), [1, 2, 3, 4]), ([2, 9, 12], [2, 4]), ([6, 7], [4])]
)
def test_the_sweep_ends_at_the_number_of_distinct_rows(ks, expected):
    sweep = kf.elbow(np.repeat(X[:4], 30, axis=0), ks, random_state=0)
    assert (sweep.ks.tolist(), sweep.wcss[-1], sweep.best_k) == (expected, 0, 4)
    assert "distinct" in sweep.reason


@pytest.mark.parametrize("n", [1, 20])
def test_one_distinct_row(n):
    sweep = kf.elbow(np.ones((n, 2)), range(1, n + 1), gap=True)
    assert (sweep.ks.tolist(), sweep.best_k, set(sweep.picks.values())) == ([1], None, {None})


@pytest.mark.parametrize("n", [5000, 60_000])  # without a coreset, and with one
def test_a_few_far_rows_are_not_lost_in_the_samples(n):
    X = np.random.default_rng(0).normal(size=(n, 2))
    X[[7, 1234, 4321]] += 1000
    sweep = kf.elbow(X, range(1, 5), random_state=0)
    assert sorted(sweep.model(2).cluster_sizes_) == [3, n - 3]
    assert sweep.best_k == 2


@pytest.mark.parametrize("n", [3000, 50_000])
def test_results_depend_on_neither_the_threads_nor_the_end_of_the_range(n):
    X, _ = blobs(n, 4, 6)
    weights = np.random.default_rng(0).random(n)
    short = kf.elbow(X, range(1, 6), sample_weight=weights, random_state=3, n_threads=1)
    threaded = kf.elbow(X, range(1, 6), sample_weight=weights, random_state=3, n_threads=3)
    long = kf.elbow(X, range(1, 8), sample_weight=weights, random_state=3, n_threads=3)
    np.testing.assert_array_equal(short.wcss[:4], long.wcss[:4])
    for name, scores in short.scores.items():
        # Silhouettes are summed in an order that follows the labels of every k.
        rounding = 1e-13 if name == "silhouette" else 0
        np.testing.assert_allclose(scores[:3], long.scores[name][:3], rtol=rounding)
        np.testing.assert_array_equal(scores, threaded.scores[name])
    assert_sound(short, X, weights)


def test_growth_is_as_good_as_separate_fits():
    X, _ = blobs(50_000, 5, 9, spread=0.4)
    fits = [kf.KMeans(k, random_state=0, refine=None).fit(X).inertia_ for k in range(1, 13)]
    assert (kf.elbow(X, range(1, 13), random_state=0).wcss <= 1.005 * np.array(fits)).all()


def test_rows_of_weight_zero_are_ignored():
    weights = np.r_[np.ones(len(X)), np.zeros(50)]
    padded = np.vstack([X, X[:50] + 100])
    sweep = kf.elbow(padded, range(1, 8), sample_weight=weights, random_state=0)
    plain = kf.elbow(X, range(1, 8), random_state=0)
    assert sweep.best_k == plain.best_k
    for name, scores in plain.scores.items():
        np.testing.assert_allclose(sweep.scores[name][:4], scores[:4])


@pytest.mark.parametrize(
    "options",
    [{"init": "forgy"}, {"init": X[:2]}, {"n_init": 3}, {"refine": None}, {"refine": "deep"}],
)
def test_options_reach_the_models(options):
    sweep = kf.elbow(X, range(2, 7), random_state=0, **options)
    assert_sound(sweep, X)
    assert repr(sweep.model(2)) == repr(kf.KMeans(2, random_state=0, **options))


def test_reaching_max_iter_warns():
    uniform = np.random.default_rng(0).random((2000, 2))
    with pytest.warns(kf.ConvergenceWarning, match="max_iter=1") as caught:
        sweep = kf.elbow(uniform, range(2, 6), max_iter=1, random_state=0)
    assert caught[0].filename == __file__
    assert_sound(sweep, uniform)


def test_memory_does_not_grow_with_the_range():
    X, _ = blobs(60_000, 2, 30, spread=0.02)
    peaks = []
    for end in 5, 25:
        tracemalloc.start()
        kf.elbow(X, range(1, end), random_state=0)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] - peaks[0] < 5 * 4 * len(X)


def test_models_are_independent_and_keep_column_names():
    pandas = pytest.importorskip("pandas")
    sweep = kf.elbow(pandas.DataFrame(X, columns=[*"abc"]), range(1, 4), random_state=0)
    sweep.model(2).cluster_centers_[:] = 0
    assert_sound(pickle.loads(pickle.dumps(sweep)), X)
    assert sweep.model(2).feature_names_in_.tolist() == [*"abc"]


def test_the_result_prints_as_a_table():
    sweep = kf.elbow(X, range(1, 11), random_state=0)
    header, *rows, _, last = str(sweep).splitlines()
    assert header.split() == ["k", "wcss", *sweep.scores]
    assert [float(row.split()[1]) for row in rows] == pytest.approx(sweep.wcss)
    assert "".join(rows).count("*") == len(sweep.picks)
    assert last == f"best_k = {sweep.best_k}: {sweep.reason}"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: kf.elbow(X, [3, 2]), "increasing"),
        (lambda: kf.elbow(X, []), "empty"),
        (lambda: kf.elbow(X, 10), "range"),
        (lambda: kf.elbow(X, [1, 601]), "600 rows"),
        (lambda: kf.elbow(X, [2], gap="yes"), "gap is 'yes'"),
        (lambda: kf.elbow(X, [2], n_clusters=2), "as ks"),
        (lambda: kf.elbow([[0], [np.nan], [1]], [1, 2]), "NaN at row 1"),
        (lambda: kf.elbow(X, [2, 3]).model(4), r"one of \[2, 3\]"),
        (lambda: kf.elbow(X, [2]).model(None), "no clusters"),
    ],
)
def test_errors(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


def test_a_model_can_be_refitted_after_a_start_from_given_centres():
    sweep = kf.elbow(X, range(2, 6), init=X[:2])
    assert sweep.model(5).fit(X).inertia_ == pytest.approx(sweep.wcss[-1])
