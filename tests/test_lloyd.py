"""Lloyd's iteration: its path, its stops, and what it reports."""

import warnings

import numpy as np
import pytest
from datasets import HARD, assert_nearest, blobs, exact_sq_distances, hard_case

import kmeans_fast as kf
from kmeans_fast import reference

UNIFORM = np.random.default_rng(0).random((1500, 2))


def fit_from(start, X, weights=None, **options):
    return kf.KMeans(len(start), init=start, **options).fit(X, sample_weight=weights)


def assert_honest(model, X, weights=None):
    weights = np.ones(len(X)) if weights is None else weights
    labels, k, exact = model.labels_, model.n_clusters, X.astype(np.longdouble)
    assert_nearest(X, model.cluster_centers_, labels)
    np.testing.assert_array_equal(model.predict(X), labels)
    np.testing.assert_array_equal(model.cluster_sizes_, np.bincount(labels, minlength=k))
    costs = (weights * ((exact - model.cluster_centers_[labels]) ** 2).sum(axis=1)).astype(float)
    np.testing.assert_allclose(model.cluster_wcss_, np.bincount(labels, costs, k), rtol=1e-9)
    np.testing.assert_allclose(model.inertia_, costs.sum(), rtol=1e-9)
    mean = np.average(exact, axis=0, weights=weights)
    total = weights @ exact_sq_distances(X, [mean])[:, 0]
    np.testing.assert_allclose(model.total_ss_, total, rtol=1e-9, atol=1e-30 * (mean @ mean))


@pytest.mark.usefixtures("every_isa")
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("offset", [0, 1e6])
def test_awkward_shapes_follow_the_reference(weighted, offset):
    shapes = [(1, 1, 1), (7, 2, 3), (65, 1, 4), (257, 3, 17), (999, 5, 9), (700, 33, 35)]
    for seed, (n, d, k) in enumerate([*shapes, (2100, 13, 6), (150, 140, 5)]):
        X = offset + blobs(n, d, 7, spread=0.8, seed=seed)[0]
        weights = (np.arange(n) + 1) % 4 / 3 if weighted else None
        start = X[:k] + 0.01
        model = fit_from(start, X, weights, tol=0)
        expected = reference.lloyd(X, start, sample_weight=weights)
        np.testing.assert_array_equal(model.labels_, expected.labels, err_msg=str((n, d, k)))
        np.testing.assert_allclose(model.cluster_centers_, expected.centers, 1e-14, 1e-13)
        assert model.inertia_ == pytest.approx(expected.inertia, rel=1e-9)
        assert (model.n_iter_, model.converged_) == (expected.n_iter, True)


@pytest.mark.usefixtures("every_isa")
@pytest.mark.parametrize("kind", HARD)
@pytest.mark.filterwarnings("ignore::kmeans_fast.ConvergenceWarning")
def test_results_describe_the_returned_centres_however_the_run_ends(kind):
    for seed, options in [(104, {"max_iter": 2}), (105, {"tol": 0.05}), (106, {"tol": 0})]:
        X, start = hard_case(kind, seed)
        X, start = X[:500], start[:40]
        weights = np.random.default_rng(seed).lognormal(0, 3, len(X)) if seed % 2 else None
        assert_honest(fit_from(start, X, weights, **options), X, weights)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
def test_zero_tolerance_ends_at_a_fixed_point_in_any_unit(dtype, unit):
    X = (UNIFORM * unit).astype(dtype)
    model = fit_from(X[:9], X, tol=0)
    means, _ = reference.update(X, model.labels_, 9)
    np.testing.assert_allclose(model.cluster_centers_, means, rtol=20 * np.finfo(dtype).eps)


def test_the_default_tolerance_does_not_depend_on_the_unit():
    counts = {fit_from(X[:9], X).n_iter_ for X in (UNIFORM * 2.0**power for power in (-40, 0, 40))}
    assert len(counts) == 1


def test_a_loose_tolerance_stops_sooner_and_counts_as_converged():
    loose, strict = (fit_from(UNIFORM[:9], UNIFORM, tol=tol) for tol in (0.02, 0))
    assert loose.converged_
    assert 1 < loose.n_iter_ < strict.n_iter_


def test_an_outlier_does_not_end_the_run_early():
    """It inflates the variance that `tol` is measured against."""
    X = np.vstack([[3e5, 3e5], UNIFORM])
    assert fit_from(X[:9], X).inertia_ < 1.02 * reference.lloyd(X, X[:9]).inertia


@pytest.mark.parametrize("max_iter", [1, 4])
def test_reaching_max_iter_warns_at_the_callers_line(max_iter):
    with pytest.warns(kf.ConvergenceWarning, match=f"max_iter={max_iter} ") as caught:
        model = fit_from(UNIFORM[:9], UNIFORM, max_iter=max_iter)
    assert [warning.filename for warning in caught] == [__file__]
    assert (model.n_iter_, model.converged_) == (max_iter, False)
    expected = reference.lloyd(UNIFORM, UNIFORM[:9], max_iter=max_iter)
    np.testing.assert_array_equal(model.labels_, expected.labels)


def test_converging_on_the_last_allowed_iteration_does_not_warn():
    needed = reference.lloyd(UNIFORM, UNIFORM[:9]).n_iter
    with warnings.catch_warnings(action="error"):
        assert fit_from(UNIFORM[:9], UNIFORM, tol=0, max_iter=needed).converged_


def test_one_more_centre_never_raises_the_wcss():
    model = fit_from(UNIFORM[:1], UNIFORM)
    assert model.inertia_ == pytest.approx(model.total_ss_)
    for row in UNIFORM[1:12]:
        previous, model = model, fit_from([*model.cluster_centers_, row], UNIFORM)
        assert model.inertia_ < previous.inertia_


def test_verbose_prints_a_falling_wcss_for_each_iteration(capsys):
    fit_from(UNIFORM[:9], UNIFORM)
    assert capsys.readouterr().out == ""
    model = fit_from(UNIFORM[:9], UNIFORM, verbose=1, tol=0)
    lines = capsys.readouterr().out.splitlines()
    history = [float(line.split()[-1]) for line in lines if line.startswith("Iteration")]
    assert len(history) == model.n_iter_
    assert history == sorted(history, reverse=True)
    assert history[-1] == pytest.approx(model.inertia_)
