"""The lattice screen, where its ball, its rounding and its entries of four centres end."""

import numpy as np
import pytest
from datasets import assert_nearest, run_lloyd

from kmeans_fast import _core
from kmeans_fast._seeding import plusplus_indices

pytestmark = [
    pytest.mark.usefixtures("every_isa"),
    pytest.mark.parametrize("dtype", [np.float32, np.float64]),
]
N = 1280
UNSAMPLED = np.arange(3, N, 20)  # the frame and the ball are fitted to every twentieth row


def assign(X, centers, screen):
    labels, squares = np.empty(len(X), np.int32), np.empty(len(X))
    _core.assign(_core.Rows(X, 2, screen=screen), centers, labels, squares)
    return labels, squares


def check_assignment(X, centers):
    labels, squares = assign(X, centers, "lattice")
    np.testing.assert_equal((labels, squares), assign(X, centers, "plain"))
    assert_nearest(X, centers, labels)
    return labels


def with_far_rows(rng, d, dtype):
    """Rows at every length from inside the ball to where 16 and then 32 bits overflow."""
    X = rng.normal(size=(N, d))
    X[UNSAMPLED] *= np.r_[np.geomspace(1, 16, 48), np.geomspace(20, 1e12, 16)][:, None]
    return X.astype(dtype)


@pytest.mark.parametrize("d", [4, 9, 24])
@pytest.mark.parametrize("k", [1, 7, 43])
def test_rows_outside_the_ball(d, k, dtype):
    X = with_far_rows(np.random.default_rng(d), d, dtype)
    check_assignment(X, X[::20][:k].copy())


@pytest.mark.parametrize("sign", [-1, 1])
def test_one_feature_sweeps_past_the_greatest_short(sign, dtype):
    rng = np.random.default_rng(0)
    centers = rng.normal(size=(41, 5)).astype(dtype)
    X = np.tile(centers.mean(axis=0), (40_000, 1))
    X[:, 4] = sign * np.linspace(0, 20, len(X))
    check_assignment(X, centers)


@pytest.mark.parametrize("factor", [3, 30, 1e9])
def test_a_centre_outside_the_ball(factor, dtype):
    X = np.random.default_rng(0).normal(size=(N, 6)).astype(dtype)
    X[UNSAMPLED[:9]] = factor * (3 + X[:9] / 100)
    centers = X[4:132] + 0
    centers[77] = X[3]  # of 128 centres, the ball is fitted to the even ones
    assert 77 in check_assignment(X, centers)


@pytest.mark.parametrize("k", [19, 20, 39, 40, 79, 80, 255, 256, 257, 258, 259, 260, 513])
def test_every_slot_of_several_panels_can_win(k, dtype):
    rng = np.random.default_rng(k)
    centers, owners = rng.normal(size=(k, 10)).astype(dtype), rng.permutation(N) % k
    X = centers[owners] + 1e-3 * rng.normal(size=(N, 10)).astype(dtype)
    np.testing.assert_array_equal(check_assignment(X, centers), owners)


@pytest.mark.parametrize("gap", [0, 1e-6, 1e-4, 1e-3])
@pytest.mark.parametrize("k", [42, 43, 64, 301])
def test_near_ties_within_and_across_entries(k, gap, dtype):
    """A step is about 2e-4. Runs of three and five centres share entries and straddle them."""
    rng = np.random.default_rng(k)
    runs = rng.normal(size=(k, 8)).repeat(np.resize([3, 5, 1, 4, 2], k), axis=0)[:k]
    centers = (runs + gap * rng.normal(size=(k, 8))).astype(dtype)
    check_assignment(rng.normal(size=(N, 8)).astype(dtype), centers)


@pytest.mark.parametrize("d", [1, 2, 7, 30])
@pytest.mark.parametrize("gap", [1, 1e-2])
def test_rows_within_a_few_steps_of_a_boundary(d, gap, dtype):
    rng = np.random.default_rng(d)
    centers = rng.normal(size=(3, d))
    centers[1] = centers[0] + gap * (normal := rng.normal(size=d))
    X = rng.normal(size=(20 * N + 13, d))
    heights = (X - centers[:2].mean(axis=0)) @ normal / (normal @ normal)
    X -= np.outer(heights - rng.normal(size=len(X)) * np.geomspace(1e-6, 1, len(X)), normal)
    check_assignment(X.astype(dtype), centers.astype(dtype))


@pytest.mark.parametrize("n", [N + 1, N + 8, N + 15, N + 17, N + 31])
def test_engines_share_the_tiles_that_the_first_fills(n, dtype):
    X = np.random.default_rng(n).normal(size=(n, 5)).astype(dtype)
    rows = _core.Rows(X, 2, cacheable=True, screen="lattice", group_size=-1)
    for start in (100 * X[:3], X[:2], X[:9]):  # the first is outside the ball, and so fills none
        engine = _core.Engine(rows, len(start))
        engine.start(start)
        engine.lloyd(0, 0)
        assert_nearest(X, start, engine.view_labels())


@pytest.mark.parametrize("d", [5, 16])
@pytest.mark.parametrize(("k", "group_size"), [(6, 0), (7, -1), (45, 8), (130, 44), (261, 1 << 20)])
def test_kept_and_fresh_codes_give_the_plain_run(d, k, group_size, dtype):
    X = with_far_rows(np.random.default_rng(k), d, dtype)
    X[UNSAMPLED[48:]] = X[UNSAMPLED[32:48]]  # or they would draw centres out of the ball at once
    start = np.delete(X, UNSAMPLED, axis=0)[:k]
    expected = run_lloyd(_core.Rows(X, 2, screen="plain"), start)
    for cacheable in (False, True):
        rows = _core.Rows(X, 2, screen="lattice", group_size=group_size, cacheable=cacheable)
        assert run_lloyd(rows, start) == expected


@pytest.mark.parametrize("cacheable", [False, True])
@pytest.mark.parametrize("spread", [1, 1e-4])
def test_gains_are_bounded_for_far_rows_and_for_gaps_of_a_step(spread, cacheable, dtype):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(7, 6))[np.arange(N) % 7] + spread * rng.normal(size=(N, 6))
    X[UNSAMPLED] *= np.geomspace(1, 12, len(UNSAMPLED))[:, None]
    uniforms = rng.random(1 + 99 * 5)
    plain, screened = (
        plusplus_indices(
            _core.Rows(X.astype(dtype), 2, screen=screen, cacheable=cacheable), 100, uniforms
        )[0]
        for screen in ("plain", "lattice")
    )
    assert screened.tolist() == plain.tolist()


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("k", [1, 5, 44, 260])
def test_a_value_that_is_not_finite_is_reported(k, value, dtype):
    X = np.random.default_rng(0).normal(size=(N, 9)).astype(dtype)
    centers = X[:k].copy()
    X[N - 1, 8] = value
    with pytest.raises(_core.OutOfRange):
        _core.assign(_core.Rows(X, 2, screen="lattice"), centers, np.empty(N, np.int32))
    with pytest.raises(_core.OutOfRange):
        run_lloyd(_core.Rows(X, 2, screen="lattice", cacheable=True), centers)
