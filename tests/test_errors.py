"""An error names the value, the place and the way out."""

import re
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import kmeans_fast as kf
from kmeans_fast._seeding import METHODS

X = np.arange(12.0).reshape(6, 2)


def refused(message):
    """In `message`, three dots stand for any text."""
    return pytest.raises(ValueError, match=".*".join(map(re.escape, message.split("..."))))


def with_value(array, index, value):
    array = np.array(array)
    array[index] = value
    return array


def calls_on_rows(centers):
    """Every public way to pass X."""
    k, model = len(centers), kf.KMeans(len(centers), init=centers).fit(centers)
    starts = [*METHODS, centers, lambda X, k, random_state: X[:k]]
    return [
        *(kf.KMeans(k, init=init, random_state=0).fit for init in starts),
        model.predict,
        model.transform,
        model.score,
        lambda X: kf.kmeans_plusplus(X, k),
        lambda X: kf.assign(X, centers),
    ]


BAD_DATA = [
    (None, "X is None. Give a 2-D array"),
    ("data.csv", "X is 'data.csv'. Give a 2-D array"),
    ([1, 2, 3], "X must be 2-D, but has shape (3,). Use np.reshape(X, (-1, 1))"),
    (np.ones((4, 2, 3)), "X must be 2-D, but has shape (4, 2, 3). Reshape"),
    ([], "X is empty, with shape (0,). Give at least one row"),
    (np.ones((4, 0)), "X is empty, with shape (4, 0)"),
    (pd.DataFrame(), "X is empty"),
    ([[1, 2], [3]], "X is not rectangular. Give every row the same length"),
    (X + 1j, "X holds complex numbers (complex128). Convert"),
    (X.astype("datetime64[s]"), "X holds dates"),
    (X.astype("timedelta64[s]"), "X holds durations"),
    ([[1, 2], [3, "four"]], "X has 'four' at row 1, column 1, which is not a real number. Drop"),
    (np.array([["1", "2"]] * 2), "X has '1' at row 0, column 0"),
    ([[1, 2], [None, 4]], "X has None at row 1, column 0"),
    (np.array([[1, 2], [3, 2j]], object), "X has 2j at row 1, column 1"),
    (np.array([[1, np.timedelta64(2, "D")]] * 2, object), "timedelta64...at row 0, column 1"),
    ([[1, 2], [-(10**400), 4]], "X has -1000...at row 1, column 0...too large for float64"),
    (np.ma.masked_equal(X, 7), "X has NaN at row 3, column 1"),
    (
        pd.DataFrame({"a": [1, 2], "town": pd.array(["x", "y"], "string")}),
        "X has type string in column 'town'. Drop",
    ),
    (pd.DataFrame({"a": [1, 2], "b": pd.Categorical([1, 2])}), "category in column 'b'. Drop"),
    (pd.DataFrame({"a": [1, 2], "b": pd.date_range("2001", periods=2)}), "datetime...column 'b'"),
    (pd.DataFrame({"a": [1, 2], "b": pd.array([1, None], "Int64")}), "NaN at row 1, column 1"),
    (pl.DataFrame({"a": [1, 2], "b": [date(2001, 1, 1)] * 2}), "type Date in column 'b'. Drop"),
    (pl.DataFrame({"a": [1, 2], "b": ["1", "2"]}), "type String in column 'b'. Drop"),
    (pl.DataFrame({"a": [1, 2], "b": [True, None]}), "NaN at row 1, column 1"),
    (pl.DataFrame(X).lazy(), "X is a LazyFrame...Pass X.collect()"),
]


@pytest.mark.parametrize(("data", "message"), BAD_DATA, ids=[case[1][:30] for case in BAD_DATA])
def test_bad_data(data, message):
    for call in calls_on_rows(X[:2]):
        with refused(message):
            call(data)


@pytest.mark.usefixtures("every_isa")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("n", "d", "k"), [(3, 1, 1), (70, 3, 4), (301, 9, 1), (1001, 37, 40)])
def test_every_kernel_notices_a_value_that_is_not_finite(dtype, n, d, k):
    """Nothing scans X beforehand, so each screen and each ragged edge has to notice for itself."""
    rng = np.random.default_rng(0)
    clean = rng.random((n, d)).astype(dtype)
    calls = [*calls_on_rows(clean[:k]), lambda X: kf.update(X, np.arange(n) % k, k)]
    for row, column in [(0, 0), (n // 2, d // 2), (n - 1, d - 1)]:
        for value, word in [(np.nan, "NaN"), (np.inf, "infinity"), (-np.inf, "infinity")]:
            for call in calls:
                with refused(f"X has {word} at row {row}, column {column}. Drop or fill"):
                    call(with_value(clean, (row, column), value))


def test_the_first_of_many_is_named_in_large_data():
    large = with_value(np.ones((700_000, 4), np.float32), ([400_000, 650_000, 650_001], 2), np.nan)
    with refused("NaN at row 400000, column 2 (and 2 more"):
        kf.assign(large, large[:2])


def test_a_weight_of_zero_does_not_excuse_nan():
    with refused("X has NaN at row 5, column 0"):
        kf.KMeans(2).fit(with_value(X, (5, 0), np.nan), sample_weight=[1] * 5 + [0])


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, 1, -2, 1, 1, 1], "has -2 at row 2. Weights cannot be negative; use 0"),
        ([1, 1, 1, np.nan, 1, 1], "has NaN at row 3"),
        ([1, np.inf, 1, 1, 1, 1], "has infinity at row 1"),
        ([1, 1, 1, 1, "a", 1], "has 'a' at row 4"),
        ([0] * 6, "is zero for every row. Give"),
        ([1] * 5, "has shape (5,), but X has 6 rows. Give one value per row"),
        ([[1]] * 6, "has shape (6, 1), but X has 6 rows"),
        ([1] * 5 + [1e200], "peaks at 1e+200, at row 5. Rescale"),
        (1e-200, "peaks at 1e-200"),
    ],
)
def test_bad_weights(weights, message):
    model = kf.KMeans(2, init=X[:2]).fit(X)
    calls = [
        lambda: model.fit(X, sample_weight=weights),
        lambda: model.score(X, sample_weight=weights),
        lambda: kf.kmeans_plusplus(X, 2, sample_weight=weights),
        lambda: kf.update(X, [0] * 6, 1, weights),
    ]
    for call in calls:
        with refused(f"sample_weight {message}"):
            call()


@pytest.mark.parametrize("function", [kf.k_means, kf.kmeans_plusplus])
def test_more_clusters_than_rows(function):
    with refused("n_clusters is 7, but X has only 6 rows. Ask for at most 6"):
        function(X, 7)
    with refused("only 2 rows whose sample_weight is not zero or negligible. Ask for at most 2"):
        function(X, 3, sample_weight=[0, 0, 0, 1e-300, 1e90, 1e90])


@pytest.mark.parametrize(
    ("name", "values", "advice"),
    [
        ("n_clusters", [0, -1, 2.0, True, "2", None], "Give an integer of at least 1"),
        ("n_clusters", [2**31], "The limit is"),
        ("n_init", [0, 1.5, "many", None], "Give an integer of at least 1, or 'auto'"),
        ("max_iter", [0, np.inf, None], "Give an integer of at least 1"),
        ("tol", [-1e-9, np.nan, np.inf, "0", None], "Give a finite number of at least 0"),
        ("init", ["kmeans++", None], "Choose one of 'k-means++'...or give an array"),
        ("random_state", [-1, 2**32, 0.5, "0"], "Give an integer from 0 to 2**32 - 1"),
        ("n_threads", [0, -1, 1.5], "Give an integer of at least 1, or None"),
        ("verbose", [-1, "yes"], "Give an integer of at least 0"),
        ("refine", ["fast", True], "Choose one of 'auto', 'deep', None"),
        ("algorithm", ["full", ["lloyd"]], "Choose one of 'auto', 'lloyd', 'elkan'"),
        ("copy_x", ["no"], "Choose one of True, False"),
    ],
)
def test_bad_options(name, values, advice):
    for value in values:
        model = kf.KMeans(2).set_params(**{name: value})
        with refused(f"{name} is {value!r}. {advice}"):
            model.fit(X)


def test_bad_options_of_the_seeding():
    with refused("n_local_trials is 0. Give an integer"):
        kf.kmeans_plusplus(X, 2, n_local_trials=0)
    with refused("random_state is -1. Give"):
        kf.kmeans_plusplus(X, 2, random_state=-1)


@pytest.mark.parametrize(
    ("start", "message"),
    [
        (X[:3], "init has 3 rows, but n_clusters is 2. Give one row per cluster"),
        (X[:2, :1], "X has 2 features, but ...init has 1. Give both the same columns"),
        (X[0], "init must be 2-D, but has shape (2,)"),
        ([[0, 1], [np.nan, 3]], "init has NaN at row 1, column 0"),
        ([[0, 1e60], [2, 3]], "init has 1e+60 at row 0, column 1, which is too large for float32"),
    ],
)
def test_bad_starts(start, message):
    for init in (start, lambda *_, random_state: start):
        with refused(message):
            kf.KMeans(2, init=init).fit(X.astype(np.float32))


def test_bad_centres():
    with refused("centers has infinity at row 1, column 0"):
        kf.assign(X, [[0, 0], [np.inf, 0]])
    with refused("X has 2 features, but centers has 3"):
        kf.assign(X, np.ones((2, 3)))
    model = kf.KMeans(2, init=X[:2]).fit(X)
    for method in (model.predict, model.transform, model.score):
        with refused("X has 1 features, but the model's cluster_centers_ has 2"):
            method(X[:, :1])


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([0, 1, 3, 0, 0, 0], "labels has 3 at row 2, but n_clusters is 3. Give labels from 0 to 2"),
        ([0, -1, 0, 0, 0, 0], "labels has -1 at row 1"),
        ([0, 0, 0, 0, 0, 2**32], "labels has 4294967296 at row 5"),
        ([0.0] * 6, "labels has type float64. Give integers from 0 to 2"),
        ([0] * 7, "labels has shape (7,), but X has 6 rows"),
    ],
)
def test_bad_labels(labels, message):
    with refused(message):
        kf.update(X, labels, 3)


def test_input_past_a_size_limit_is_refused():
    """The zeros are never touched, so they take no memory."""
    with refused("a sparse matrix may have at most 2147483647 rows and columns"):
        kf.KMeans(1).fit(sparse.coo_array((2**31, 2)))
    with refused("X has 2147483648 rows, and metric='manhattan' takes 2147483647"):
        kf.KMeans(1, metric="manhattan").fit(np.zeros((2**31, 1), np.uint8))
    with refused("centers has 134217729 rows. The limit is 134217728"):
        kf.assign([[0.0]], np.zeros((2**27 + 1, 1), np.float32))
