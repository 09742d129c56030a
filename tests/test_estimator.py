"""The interface of `KMeans` and `k_means`."""

import inspect
import pickle

import numpy as np
import pandas as pd
import pytest
from datasets import blobs
from sklearn.base import clone

import kmeans_fast as kf
from kmeans_fast import reference

X = blobs(200, 3, 4, spread=0.6)[0]
WEIGHTS = np.linspace(0, 3, 200) ** 4
EXPECTED = reference.lloyd(X, X[:4], sample_weight=WEIGHTS)


@pytest.fixture
def model():
    return kf.KMeans(4, init=X[:4], tol=0)


def test_fit_returns_the_model_with_its_attributes(model):
    assert model.fit(X, "y is ignored") is model
    arrays = {
        name: (value.shape, value.dtype)
        for name, value in vars(model).items()
        if name.endswith("_") and isinstance(value, np.ndarray)
    }
    assert arrays == {
        "cluster_centers_": ((4, 3), np.float64),
        "labels_": ((200,), np.int32),
        "cluster_sizes_": ((4,), np.int64),
        "cluster_weights_": ((4,), np.float64),
        "cluster_wcss_": ((4,), np.float64),
    }
    scalars = model.inertia_, model.total_ss_, model.n_iter_, model.converged_
    assert [type(value) for value in scalars] == [float, float, int, bool]
    assert model.n_features_in_ == 3


def test_the_combined_methods_pass_on_the_weights(model):
    np.testing.assert_array_equal(model.fit_predict(X, sample_weight=WEIGHTS), EXPECTED.labels)
    distances = clone(model).fit_transform(X, sample_weight=WEIGHTS)
    np.testing.assert_allclose(distances**2, reference.sq_distances(X, EXPECTED.centers))
    assert model.score(X, sample_weight=WEIGHTS) == pytest.approx(-EXPECTED.inertia)


@pytest.mark.parametrize("return_n_iter", [False, True])
def test_the_function_form(return_n_iter):
    result = kf.k_means(X, 4, sample_weight=WEIGHTS, init=X[:4], tol=0, return_n_iter=return_n_iter)
    for value, expected in zip(result, EXPECTED[: 3 + return_n_iter], strict=True):
        np.testing.assert_allclose(value, expected)


@pytest.mark.parametrize("method", ["predict", "transform", "score"])
def test_an_unfitted_model_says_so(model, method):
    with pytest.raises(kf.NotFittedError, match="Call fit first"):
        getattr(model, method)(X)


def test_a_refit_forgets_the_old_data_and_spares_the_old_results():
    model = kf.KMeans(4, refine=None, random_state=0).fit(pd.DataFrame(X, columns=list("abc")))
    results = model.labels_, model.cluster_centers_
    copies = tuple(array.copy() for array in results)
    model.fit(X[::-1, :2])
    assert model.n_features_in_ == 2
    assert not hasattr(model, "feature_names_in_")
    np.testing.assert_equal(results, copies)


def test_a_failed_fit_leaves_the_last_one_in_place(model):
    labels = model.fit_predict(X).copy()
    with pytest.raises(ValueError, match="NaN"):
        model.fit(np.vstack([X + 1, [np.nan] * 3]))
    np.testing.assert_array_equal(model.predict(X), labels)


@pytest.mark.parametrize("protocol", [2, pickle.HIGHEST_PROTOCOL])
def test_a_pickled_model_is_the_same_model(model, protocol):
    frame = pd.DataFrame(X, columns=list("abc"))
    loaded = pickle.loads(pickle.dumps(model.fit(frame), protocol))
    np.testing.assert_equal(vars(loaded), vars(model))
    np.testing.assert_array_equal(loaded.predict(frame), model.labels_)


def test_parameters_come_back_untouched():
    given = {name: object() for name in inspect.signature(kf.KMeans).parameters}
    assert kf.KMeans(**given).get_params() == given
    assert kf.KMeans().set_params(**given).get_params() == given


def test_a_clone_is_unfitted_and_fits_alike(model):
    before = model.get_params()
    twin = clone(model.fit(X))
    assert all(value is before[name] for name, value in model.get_params().items())
    assert not hasattr(twin, "labels_")
    np.testing.assert_array_equal(twin.fit(X).cluster_centers_, model.cluster_centers_)


def test_an_unknown_parameter_changes_nothing(model):
    with pytest.raises(ValueError, match=r"'k'. Choose one of 'n_clusters'"):
        model.set_params(tol=1, k=2)
    assert model.tol == 0


@pytest.mark.parametrize(
    "option", [{"algorithm": "lloyd"}, {"algorithm": "elkan"}, {"copy_x": False}]
)
def test_scikit_learns_options_change_nothing(model, option):
    labels = model.set_params(**option).fit_predict(X, sample_weight=WEIGHTS)
    np.testing.assert_array_equal(labels, EXPECTED.labels)


def test_repr_shows_what_differs_from_the_defaults():
    assert repr(kf.KMeans()) == "KMeans()"
    shown = repr(kf.KMeans(2, init=np.array([[0], [1]]), tol=1e-4))
    assert shown == "KMeans(n_clusters=2, init=array([[0], [1]]))"
