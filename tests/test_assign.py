"""A label is the nearest centre by direct differences, with ties to the lowest index."""

import numpy as np
import pytest
from datasets import HARD, assert_nearest, hard_case

import kmeans_fast as kf
from kmeans_fast import reference

FLOATS = [np.float32, np.float64]
# Either side of the vector widths, the tile heights and the changes of screen.
SHAPES = [
    (1, 1, 1), (1, 7, 300), (2, 3, 5), (7, 4, 8), (8, 5, 9), (15, 16, 17), (17, 15, 16),
    (63, 2, 33), (65, 33, 31), (255, 8, 2), (257, 12, 32), (2049, 1, 65), (2049, 3, 257),
    (700, 63, 40), (300, 129, 70), (40, 1025, 35), (9, 9000, 3), (9, 32_769, 5),
]  # fmt: skip

pytestmark = pytest.mark.usefixtures("every_isa")


@pytest.mark.parametrize("row_type", FLOATS)
@pytest.mark.parametrize("center_type", FLOATS)
def test_awkward_shapes_match_the_reference(row_type, center_type):
    rng = np.random.default_rng(0)
    for n, d, k in SHAPES:
        X = rng.normal(size=(n, d)).astype(row_type)
        centers = rng.normal(size=(k, d)).astype(center_type)
        labels, squares = kf.assign(X, centers)
        expected_labels, expected_squares = reference.assign(X, centers)
        assert (labels.dtype, squares.dtype) == (np.int32, np.float64)
        np.testing.assert_array_equal(labels, expected_labels, err_msg=str((n, d, k)))
        slack = (d + 2) * np.finfo(np.result_type(X, centers)).eps
        np.testing.assert_allclose(squares, expected_squares, rtol=slack)


@pytest.mark.parametrize("kind", HARD)
def test_hard_data_gets_its_nearest_centre(kind):
    for seed in (101, 102):
        X, centers = hard_case(kind, seed)
        X = X[:600]
        labels, squares = kf.assign(X, centers)
        assert_nearest(X, centers, labels)
        exact = ((X.astype(np.longdouble) - centers[labels]) ** 2).sum(axis=1)
        np.testing.assert_allclose(squares, exact, rtol=(X.shape[1] + 2) * np.finfo(X.dtype).eps)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("offset", [0, 2**20])
def test_ties_go_to_the_lowest_index(dtype, offset):
    """Small integers square exactly, so every tie is real. Each centre also comes twice."""
    rng = np.random.default_rng(1)
    for d, k in [(1, 3), (2, 20), (6, 9), (20, 45), (40, 150)]:
        X = (offset + rng.integers(3, size=(1100, d))).astype(dtype)
        centers = np.tile(offset + rng.integers(3, size=(k, d)), (2, 1)).astype(dtype)
        np.testing.assert_equal(kf.assign(X, centers), reference.assign(X, centers))


@pytest.mark.parametrize("row_type", FLOATS)
@pytest.mark.parametrize("center_type", FLOATS)
def test_a_row_gets_the_same_answer_alone_and_in_a_batch(row_type, center_type):
    """Midpoints are ties up to rounding, so any change in the order of operations would show."""
    rng = np.random.default_rng(2)
    for d, k in [(2, 5), (7, 18), (37, 50), (130, 34)]:
        centers = rng.normal(size=(k, d)).astype(center_type)
        X = centers[rng.integers(k, size=(2, 700))].mean(axis=0).astype(row_type)
        labels, squares = kf.assign(X, centers)
        for part in [slice(row, row + 1) for row in range(0, 700, 11)] + [slice(5, 50)]:
            np.testing.assert_equal(kf.assign(X[part], centers), (labels[part], squares[part]))


def test_float64_centres_are_not_rounded_for_float32_rows():
    X = np.ones((300, 1), np.float32)
    labels, squares = kf.assign(X, [[1 + 2.0**-30], [1 - 2.0**-31]])
    assert set(labels) == {1}
    assert set(squares) == {2.0**-62}


def test_float64_rows_are_not_rounded_for_float32_centres():
    X = np.tile([[0.5 - 2.0**-40], [0.5 + 2.0**-40]], (150, 1))
    assert kf.assign(X, np.float32([[0], [1]]))[0].tolist() == [0, 1] * 150


@pytest.mark.parametrize("d", [2, 24])
def test_rows_far_outside_the_centres(d):
    rng = np.random.default_rng(3)
    centers = rng.normal(size=(40, d))
    X = rng.normal(size=(1000, d)) * 10.0 ** rng.integers(-12, 12, size=(1000, 1))
    assert_nearest(X, centers, kf.assign(X, centers)[0])


def test_more_centres_than_16_bits_can_number():
    centers = np.arange(70_000, dtype=np.float32)[:, None]
    rows = np.arange(0, 70_000, 233)
    labels, squares = kf.assign(centers[rows] + np.float32(0.25), centers)
    np.testing.assert_array_equal(labels, rows)
    np.testing.assert_array_equal(squares, 0.25**2)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("d", [3, 8, 33])
def test_copies_of_a_centre_tie_exactly_wherever_they_stand(dtype, d, every_isa):
    """The direct kernel measures centres in pairs, and must round both as the recheck does."""
    X = np.random.default_rng(0).normal(size=(4001, d)).astype(dtype)
    by_screen = kf.assign(X[1:], X[[0] * 40])
    for k in (1, 2, 3):
        labels, squares = kf.assign(X[1:], X[[0] * k])
        assert not labels.any()
        np.testing.assert_array_equal(squares, by_screen[1])
