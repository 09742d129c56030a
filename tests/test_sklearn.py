"""kmeans_fast.sklearn, judged by scikit-learn's own checks and tests."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sklearn
import sklearn_swap
from child import PACKAGE, run_python
from datasets import blobs
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks, estimator_html_repr

import kmeans_fast as kf
import kmeans_fast.sklearn

TESTS = Path(__file__).parent
X, _ = blobs(300, 3, 4)
FRAME = pd.DataFrame(X, columns=["a", "b", "c"], index=range(1000, 1300))


@pytest.fixture(params=kmeans_fast.sklearn.__all__)
def kind(request):
    return getattr(kmeans_fast.sklearn, request.param)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_check_estimator(kind):
    """scikit-learn's own k-means fails these two, as repeating a row changes the random start."""
    excused = {f"check_sample_weight_equivalence_on_{form}_data" for form in ("dense", "sparse")}
    results = estimator_checks.check_estimator(kind(), on_fail=None, on_skip=None)
    failed = {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    assert len(results) > 50
    assert {name: error for name, error in failed.items() if name not in excused} == {}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "check",
    [
        "check_dataframe_column_names_consistency",
        "check_get_feature_names_out_error",
        "check_transformer_get_feature_names_out_pandas",
        "check_set_output_transform_pandas",
        "check_set_output_transform_polars",
        "check_global_output_transform_pandas",
    ],
)
def test_the_checks_that_check_estimator_leaves_out(kind, check):
    getattr(estimator_checks, check)(kind.__name__, kind(2))


def test_scikit_learns_own_tests(tmp_path):
    modules = [f"sklearn.cluster.tests.test_{name}" for name in ("k_means", "bisect_k_means")]
    arguments = "-p", "sklearn_swap", "-p", "no:cacheprovider", "--tb=short", "--pyargs", *modules
    code = "import sys, pytest; sys.exit(pytest.main())"
    variables = {"PYTHONPATH": f"{PACKAGE.parent}:{TESTS}", "SKLEARN_RUN_FLOAT32_TESTS": "1"}
    result = run_python(code, *arguments, folder=tmp_path, **variables)
    assert result.returncode == 0, result.stdout[-5000:]


def test_the_migration_page_lists_every_excused_test():
    page = (TESTS.parent / "docs" / "migration.md").read_text(encoding="utf-8")
    excused = sklearn_swap.PRIVATE | sklearn_swap.REWORDED | sklearn_swap.DIFFERENT
    assert set(re.findall(r"`(test_\w+)`", page)) == excused


def test_options_and_results_are_the_plain_estimators(kind):
    model, plain = kind(4, random_state=0), getattr(kf, kind.__name__)(4, random_state=0)
    assert model.get_params() == plain.get_params()
    np.testing.assert_array_equal(model.fit_transform(X), plain.fit_transform(X))
    np.testing.assert_array_equal(model.predict(X), plain.predict(X))
    assert model.score(X) == plain.score(X)


def test_set_output_keeps_the_index_and_names_the_columns(kind):
    distances = kind(2).set_output(transform="pandas").fit_transform(FRAME)
    assert list(distances) == [f"{kind.__name__.lower()}{j}" for j in range(2)]
    assert distances.index.equals(FRAME.index)


def test_weights_are_routed_through_a_pipeline(kind):
    weights = np.arange(len(X))
    with sklearn.config_context(enable_metadata_routing=True):
        scaler = StandardScaler(with_mean=False, with_std=False)
        model = kind(1).set_fit_request(sample_weight="mass")
        make_pipeline(scaler.set_fit_request(sample_weight=False), model).fit(X, mass=weights)
    wcss = weights @ ((X - model.cluster_centers_) ** 2).sum(axis=1)
    assert model.inertia_ == pytest.approx(wcss)


def test_html_shows_the_options(kind):
    assert f"{kind.__name__}(n_threads=7)" in estimator_html_repr(kind(n_threads=7))


def test_errors_and_warnings_are_scikit_learns(kind):
    for method in ("predict", "transform", "score", "outlier_scores"):
        with pytest.raises(NotFittedError):
            getattr(kind(), method)(X)
    with pytest.warns(ConvergenceWarning, match="distinct") as caught:
        kind(3).fit(np.ones((9, 2)))
    assert caught[0].filename == __file__
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        kind(2).fit(FRAME).predict(X)


def test_a_refusal_still_names_the_place_and_leaves_the_model_unfitted(kind):
    model = kind(2)
    with pytest.raises(ValueError, match="NaN at row 300, column 1"):
        model.fit([*X, [0, np.nan, 0]])
    with pytest.raises(ValueError, match="in column 'day'"):
        model.fit(FRAME.assign(day=pd.Timestamp(0)))
    with pytest.raises(NotFittedError):
        model.transform(X)


def test_a_missing_scikit_learn_names_the_extra():
    code = "import sys; sys.modules['sklearn'] = None; import kmeans_fast.sklearn"
    assert "pip install 'kmeans_fast[sklearn]'" in run_python(code).stderr.splitlines()[-1]


def test_fit_predict_labels_the_rows_even_if_fit_would_not():
    model = kmeans_fast.sklearn.MiniBatchKMeans(4, compute_labels=False)
    np.testing.assert_array_equal(model.fit_predict(X), model.predict(X))
