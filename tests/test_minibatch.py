import numpy as np
import pandas as pd
import pytest
from datasets import blobs, same_partition
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import cluster

import kmeans_fast as kf
from kmeans_fast import MiniBatchKMeans, reference

X, TRUTH = blobs(3000, 5, 6, spread=0.05)

pytestmark = pytest.mark.usefixtures("serial_scikit_learn")


@pytest.mark.parametrize(
    ("n", "d", "k", "spread", "slack"),
    [
        (150, 4, 3, 0.5, 0.01),
        (60_000, 1, 12, 0.05, 0.04),
        (60_000, 2, 40, 0.05, 0.04),
        (30_000, 48, 64, 1, 0.015),
        (3000, 16, 900, 1, 0.06),
        (20_000, 6, 100, 3, 0.02),
        (30_000, 20, 100, 3, 0.02),
        (60_000, 16, 100, 3, 0.02),
        (600, 8, 550, 1, 0),
    ],
)
def test_wcss_is_near_that_of_scikit_learns_full_fit(n, d, k, spread, slack):
    rows = blobs(n, d, min(k, 50), spread)[0]
    full = cluster.KMeans(k, random_state=0).fit(rows).inertia_
    assert MiniBatchKMeans(k, random_state=0).fit(rows).inertia_ < (1 + slack) * full


@pytest.mark.parametrize(("n", "d", "k"), [(10_000, 50, 250), (100_000, 3, 300), (90_000, 32, 200)])
def test_many_separate_groups_of_uneven_size_are_all_found(n, d, k):
    rng = np.random.default_rng(0)
    truth = np.r_[np.arange(k), rng.choice(k, n - k, p=rng.dirichlet(np.full(k, 2.0)))]
    rows = rng.normal(size=(k, d))[truth] + 1e-3 * rng.normal(size=(n, d))
    assert same_partition(MiniBatchKMeans(k, random_state=0).fit_predict(rows), truth)


@pytest.mark.parametrize("d", [2, 32])
@pytest.mark.parametrize("seed", range(3))
def test_tiny_far_groups_get_centres(d, seed):
    rows, truth = blobs(150_000, d, 5, spread=0.01, seed=1)
    for group, places in enumerate(np.random.default_rng(seed).choice(len(rows), (3, 4), False)):
        rows[places], truth[places] = 200 * (group + 1) * (-1) ** group, 5 + group
    assert same_partition(MiniBatchKMeans(8, random_state=seed).fit_predict(rows), truth)


@pytest.mark.parametrize("k", [2, 3, 5])
@pytest.mark.parametrize("seed", range(3))
def test_a_far_group_gets_a_centre_though_its_own_cluster_must_merge(k, seed):
    """Every other group lies nearest to the first, which also holds the far rows."""
    rng = np.random.default_rng(seed)
    groups = np.vstack([np.zeros(4), np.diag([10, 12, 14, 16])])[:k]
    rows = groups[rng.integers(k, size=60_000)] + rng.normal(size=(60_000, 4))
    far = rng.choice(len(rows), 2, replace=False)
    rows[far] = -10_000
    labels = MiniBatchKMeans(k, random_state=seed).fit_predict(rows)
    assert_array_equal(np.flatnonzero(labels == labels[far[0]]), np.sort(far))


@pytest.mark.parametrize("freedom", [1, 2])
@pytest.mark.parametrize("weighted", [False, True])
def test_heavy_tails_are_served_as_well_as_by_a_full_fit(freedom, weighted):
    rng = np.random.default_rng(0)
    rows = blobs(30_000, 10, 30)[0] + rng.standard_t(freedom, (30_000, 10))
    weights = rng.integers(3, size=30_000) if weighted else None
    ours, full = (
        kind(40, random_state=0).fit(rows, sample_weight=weights).inertia_
        for kind in (MiniBatchKMeans, cluster.KMeans)
    )
    assert ours < 1.05 * full


@pytest.mark.parametrize(("n", "d", "k"), [(6700, 600, 40), (14_000, 300, 25)])
def test_faint_groups_are_served_better_than_by_scikit_learns_batches(n, d, k):
    rng = np.random.default_rng(0)
    means = rng.normal(0, 5.5 / d**0.5, (k, d)).astype(np.float32)
    rows = means[rng.integers(k, size=n)] + rng.standard_normal((n, d), np.float32)
    ours, theirs = (
        kind(k, random_state=0).fit(rows).inertia_
        for kind in (MiniBatchKMeans, cluster.MiniBatchKMeans)
    )
    assert ours < theirs


@pytest.mark.parametrize("compute_labels", [True, False])
@pytest.mark.parametrize(
    ("n", "d", "k"),
    [(3000, 8, 5), (10_000, 8, 5), (15_000, 4, 25), (50_000, 8, 5), (20_000, 300, 40)],
)
def test_a_given_start_is_improved_as_by_lloyds_iteration(n, d, k, compute_labels):
    rows = blobs(n, d, k, spread=1)[0]
    ours = MiniBatchKMeans(k, init=rows[:k], compute_labels=compute_labels, random_state=0)
    assert -ours.fit(rows).score(rows) < 1.02 * cluster.KMeans(k, init=rows[:k]).fit(rows).inertia_


def test_a_small_init_size_costs_little():
    rng = np.random.default_rng(0)
    means = rng.normal(0, 6, (160, 250))
    truth = rng.choice(160, 8000, p=rng.dirichlet(np.ones(160)))
    rows = (means[truth] + rng.normal(size=(8000, 250))).astype(np.float32)
    small, usual = (
        sum(MiniBatchKMeans(80, init_size=size, random_state=s).fit(rows).inertia_ for s in (0, 1))
        for size in (240, None)
    )
    assert small < 1.1 * usual


def test_a_first_sample_with_few_rows_to_a_cluster_is_not_the_last(capsys):
    MiniBatchKMeans(25, verbose=1).fit(np.random.default_rng(0).random((15_000, 2)))
    assert "batch of 15000 rows" in capsys.readouterr().out


@pytest.mark.parametrize("seed", range(4))
def test_a_far_row_gets_a_centre_when_the_last_steps_are_on_all_rows(seed):
    rng = np.random.default_rng(seed)
    rows = rng.normal(0, 2, (30, 30))[rng.integers(30, size=20_000)] + rng.normal(size=(20_000, 30))
    far = rng.integers(20_000)
    rows[far, 0] += (0.05 * rows.size) ** 0.5  # about 5% of WCSS
    model = MiniBatchKMeans(60, random_state=seed).fit(rows)
    assert model.cluster_sizes_[model.labels_[far]] == 1


def test_far_rows_get_centres_in_data_that_is_fitted_whole():
    rows = np.random.default_rng(0).normal(size=(6000, 300))
    far = np.arange(7) * 801 + 5
    rows[far, np.arange(7)] = 400
    model = MiniBatchKMeans(8, random_state=0).fit(rows)
    assert_array_equal(model.cluster_sizes_[model.labels_[far]], 1)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_with_nearly_a_centre_for_each_row_the_closest_pairs_share(metric):
    rng = np.random.default_rng(0)
    truth = rng.permutation(np.r_[:90, :10])
    rows = rng.normal(size=(90, 6))[truth] + 1e-3 * rng.normal(size=(100, 6))
    assert same_partition(MiniBatchKMeans(90, metric=metric).fit_predict(rows), truth)


@pytest.mark.parametrize(("n", "k"), [(30_000, 100), (200, 170)])
def test_weights_of_many_magnitudes_are_served_as_well_as_by_a_full_fit(n, k):
    rng = np.random.default_rng(0)
    rows, weights = rng.normal(size=(n, 5)), rng.lognormal(0, 8, n)
    ours, full = (
        kind(k, random_state=0).fit(rows, sample_weight=weights).inertia_
        for kind in (MiniBatchKMeans, cluster.KMeans)
    )
    assert ours < 1.05 * full


@pytest.mark.parametrize("batch_size", ["auto", 100])
def test_the_scale_of_the_weights_changes_nothing(batch_size):
    rows = blobs(20_000, 3, 5)[0]
    model = MiniBatchKMeans(5, batch_size=batch_size, random_state=0)
    plain = model.fit(rows).cluster_centers_
    assert_allclose(model.fit(rows, sample_weight=np.full(len(rows), 0.25)).cluster_centers_, plain)


@pytest.mark.parametrize("batch_size", ["auto", 500])
def test_without_labels_the_inertia_is_an_estimate(batch_size):
    rows = blobs(50_000, 8, 5)[0]
    model = MiniBatchKMeans(5, batch_size=batch_size, random_state=0).fit(rows)
    labels = model.set_params(compute_labels=False).fit_predict(rows)
    assert not hasattr(model, "labels_")
    assert_array_equal(labels, reference.assign(rows, model.cluster_centers_)[0])
    assert model.inertia_ == pytest.approx(-model.score(rows), rel=0.05)
    with pytest.raises(ValueError, match="compute_labels=True"):
        model.outlier_scores(rows)
    rows[12_345, 1] = np.inf
    with pytest.raises(ValueError, match="infinity at row 12345"):
        model.fit(rows)


def test_max_iter_counts_passes_over_the_rows():
    noise = np.random.default_rng(0).random((500, 4))
    with pytest.warns(kf.ConvergenceWarning, match="max_iter=1"):
        model = MiniBatchKMeans(9, init=noise[:9], max_iter=1).fit(noise)
    assert (model.n_iter_, model.converged_) == (1, False)
    assert_allclose(model.cluster_centers_, reference.lloyd(noise, noise[:9], max_iter=1).centers)

    with pytest.warns(kf.ConvergenceWarning, match="max_iter=1"):
        model = MiniBatchKMeans(90, max_iter=1).fit(np.random.default_rng(0).random((20_000, 40)))
    assert (model.n_iter_, model.converged_) == (1, False)

    model = MiniBatchKMeans(9, batch_size=30, max_iter=4, max_no_improvement=None).fit(noise)
    assert (model.n_iter_, model.n_steps_) == (4, 4 * 500 // 30)


def test_each_rule_stops_the_fixed_batches_sooner_when_looser():
    def n_steps(**options):
        return MiniBatchKMeans(6, batch_size=50, random_state=0, **options).fit(X).n_steps_

    assert n_steps(max_no_improvement=2) < n_steps(max_no_improvement=50)
    assert n_steps(tol=1e-3, max_no_improvement=None) < n_steps(tol=1e-6, max_no_improvement=None)


@pytest.mark.parametrize("batch_size", ["auto", 100])
def test_n_init_starts_are_made_from_init_size_rows_and_the_best_is_run(batch_size):
    good, sizes = reference.update(X, TRUTH, 6)[0], []

    def init(rows, k, random_state):
        sizes.append(len(rows))
        return good[::-1] if len(sizes) == 2 else good + 50

    model = MiniBatchKMeans(6, init=init, n_init=4, init_size=77, batch_size=batch_size)
    assert_array_equal(model.fit_predict(X), 5 - TRUTH)
    assert sizes == [77] * 4
    with pytest.warns(RuntimeWarning, match="init_size=2 should be larger than n_clusters"):
        MiniBatchKMeans(6, init_size=2).fit(X)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_partial_fit_follows_scikit_learn_batch_by_batch(form):
    rows, weights = blobs(2000, 5, 6, spread=0.8)[0], np.random.default_rng(0).random(2000)
    options = {"init": rows[:8], "n_init": 1, "reassignment_ratio": 0}
    ours, theirs = MiniBatchKMeans(8, **options), cluster.MiniBatchKMeans(8, **options)
    for batch in np.split(np.arange(2000), [50, 53, 400, 1000]):
        for model in ours, theirs:
            model.partial_fit(form(rows[batch]), sample_weight=weights[batch])
        assert_allclose(ours.cluster_centers_, theirs.cluster_centers_, atol=1e-12)
        assert_array_equal(ours.labels_, theirs.labels_)
        assert ours.inertia_ == pytest.approx(theirs.inertia_)
    assert ours.n_steps_ == theirs.n_steps_


def test_partial_fit_carries_on_from_fit_with_the_weight_of_its_rows():
    model = MiniBatchKMeans(1).fit(X)
    earlier = model.cluster_centers_
    model.partial_fit(X[:1000] + 4)
    assert_allclose(model.cluster_centers_[0], np.vstack([X, X[:1000] + 4]).mean(axis=0))
    assert_allclose(earlier[0], X.mean(axis=0))


def test_a_stream_may_mix_types():
    model = MiniBatchKMeans(1).partial_fit(X.astype(np.float32))
    assert model.cluster_centers_.dtype == np.float32
    model.partial_fit(X + 1).partial_fit((X + 2).astype(np.float32))
    assert_allclose(model.cluster_centers_[0], X.mean(axis=0) + 1, rtol=1e-6)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, lambda X: np.repeat(X, 2048, 0)])
def test_with_cosine_a_centre_is_the_running_mean_of_directions(form):
    model = MiniBatchKMeans(1, metric="cosine").partial_fit(form([[2.0, 0], [5, 0], [1, 0]]))
    model.partial_fit(form([[0.0, 7], [0, 0]]))
    assert_allclose(model.cluster_centers_, [[3 / 10**0.5, 1 / 10**0.5]])
    before = model.cluster_centers_
    assert_array_equal(model.partial_fit(form([[0.0, 1], [0, -2]])).cluster_centers_, before)


def test_a_sparse_float32_batch_gives_its_mean():
    rows = np.random.default_rng(0).random((500_000, 2)) < 0.9
    model = MiniBatchKMeans(1).partial_fit(sparse.csr_array(rows, dtype=np.float32))
    assert_allclose(model.cluster_centers_[0], rows.mean(axis=0), rtol=1e-4)


@pytest.mark.parametrize("compute_labels", [True, False])
def test_outlier_scores_of_a_stream_do_not_rest_on_its_last_batch(compute_labels):
    rows = np.vstack([X, np.full((1, 5), 100)])
    model = MiniBatchKMeans(7, compute_labels=compute_labels, random_state=0)
    model.partial_fit(rows).partial_fit(rows[:1])
    usual = model.cluster_centers_[np.unique(model.predict(X))]
    assert len(usual) == 6
    assert_allclose(model.outlier_scores(rows) ** 2, reference.assign(rows, usual)[1])


def test_a_refused_batch_leaves_the_model_as_it_was():
    frame = pd.DataFrame(X, columns=list("abcde"))
    model = MiniBatchKMeans(6, random_state=0).partial_fit(frame)
    before = {name: np.copy(value) for name, value in vars(model).items()}
    for batch, cause in (frame * np.nan, "NaN"), (X[:, :4], "4 features"), (frame.T[::-1].T, "'e'"):
        with pytest.raises(ValueError, match=cause):
            model.partial_fit(batch)
    np.testing.assert_equal(vars(model), before)


@pytest.mark.parametrize(
    ("ratio", "keeps_idle", "keeps_tiny"), [(0, 1, 1), (0.01, 0, 0), ("auto", 0, 1)]
)
def test_light_centres_are_reassigned(ratio, keeps_idle, keeps_tiny):
    rows = np.vstack([X, np.full((1, 5), 100)])
    start = np.vstack([reference.update(X, TRUTH, 6)[0], rows[-1], -rows[-1]])
    model = MiniBatchKMeans(8, init=start, reassignment_ratio=ratio, random_state=0)
    stayed = (model.partial_fit(rows).cluster_centers_ == start).all(axis=1)
    assert (stayed[7], stayed[6]) == (keeps_idle, keeps_tiny)


@pytest.mark.parametrize(
    "bad",
    [
        {"batch_size": 0},
        {"max_no_improvement": -1},
        {"reassignment_ratio": -0.1},
        {"init_size": 2.5},
        {"compute_labels": "no"},
        {"metric": "manhattan"},
    ],
    ids=str,
)
def test_a_bad_option_is_named(bad):
    for method in "fit", "partial_fit":
        with pytest.raises(ValueError, match=f"^{next(iter(bad))} is"):
            getattr(MiniBatchKMeans(**bad), method)(X)
