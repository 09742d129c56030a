"""TableKMeans on pandas and polars frames."""

import numpy as np
import pandas as pd
import pytest
from customers import FRAME, NUMERIC, SIZES, TRUTH, with_cell
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import cluster, preprocessing
from sklearn.base import clone
from sklearn.datasets import load_iris

import kmeans_fast as kf
from kmeans_fast.tables import _preparation

N = len(FRAME)
RANDOM = np.random.default_rng(1)


def test_defaults_match_a_careful_script(convert):
    model = kf.TableKMeans(3).fit(convert(FRAME))
    scaled = preprocessing.StandardScaler().fit_transform(FRAME[NUMERIC])
    peer = cluster.KMeans(3, n_init=10, random_state=0).fit(scaled)
    assert model.inertia_ == pytest.approx(peer.inertia_)
    assert_array_equal(model.labels_, TRUTH)
    assert model.report_.skipped == {"id": "id", "town": "text"}
    profile = model.profile()
    assert type(profile) is type(convert(FRAME))
    assert list(profile["size"]) == SIZES
    assert_allclose(profile[NUMERIC].to_numpy(), FRAME.groupby(TRUTH)[NUMERIC].mean())


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_a_column_has_its_say_in_any_unit(unit):
    model = kf.TableKMeans(3).fit(FRAME.assign(score=FRAME.score * unit + unit))
    assert model.inertia_ == pytest.approx(kf.TableKMeans(3).fit(FRAME).inertia_)


def test_labels_stay_with_their_rows_when_some_are_left_out(convert):
    frame = FRAME.astype({"age": "Int64"}).set_axis(np.arange(N)[::-1])
    frame.iloc[[3, 50], 2], frame.iloc[7, 3] = pd.NA, np.nan
    model = kf.TableKMeans(3).fit(convert(frame))
    assert_array_equal(model.labels_, np.where(np.isin(range(N), [3, 7, 50]), -1, TRUTH))
    assert_array_equal(model.predict(convert(frame)), model.labels_)
    assert model.report_.missing == {"age": 2, "income": 1} and model.report_.n_left_out == 3
    assert "missing='median'" in str(model.report_)
    distances = model.transform(convert(frame))
    assert_array_equal(np.isnan(model.outlier_scores(frame)), model.labels_ < 0)
    assert_array_equal(np.where(np.isnan(distances[:, 0]), -1, distances.argmin(1)), model.labels_)
    assert model.score(frame) == pytest.approx(-model.inertia_)
    assert_array_equal(model.predict(frame.iloc[[3]]), [-1])


def test_the_fitted_median_fills_old_and_new_rows():
    frame = FRAME.assign(income=FRAME.income.mask(np.arange(N) < 5))
    filled = frame.fillna(frame.income.median())
    model, expected = kf.TableKMeans(3, missing="median").fit(frame), kf.TableKMeans(3).fit(filled)
    assert_array_equal(model.cluster_centers_, expected.cluster_centers_)
    assert_array_equal(model.transform(frame[:5]), expected.transform(filled[:5]))
    assert model.report_.filled == {"income": 5}


@pytest.mark.parametrize(
    ("scale", "scaler"),
    [
        ("standard", preprocessing.scale),
        ("robust", preprocessing.robust_scale),
        ("minmax", preprocessing.minmax_scale),
        ("log", lambda X: preprocessing.scale(np.log1p(X))),
        (None, np.asarray),
    ],
)
def test_scales_match_scikit_learn(scale, scaler):
    model = kf.TableKMeans(3, scale=scale).fit(FRAME)
    means = pd.DataFrame(scaler(FRAME[NUMERIC].to_numpy())).groupby(model.labels_).mean()
    assert_allclose(model.cluster_centers_, means)
    there, back = (np.log1p, np.expm1) if scale == "log" else (np.positive, np.positive)
    expected = back(there(FRAME[NUMERIC]).groupby(model.labels_).mean())
    assert_allclose(model.profile()[NUMERIC], expected)


@pytest.mark.parametrize("n_threads", [1, 3])
@pytest.mark.parametrize("most_doubles", [0, np.inf])
def test_a_table_of_several_blocks_is_scaled_row_for_row(monkeypatch, n_threads, most_doubles):
    monkeypatch.setattr(_preparation, "BLOCK_VALUES", 9 * 1500)
    monkeypatch.setattr(_preparation, "MOST_DOUBLES", most_doubles)
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(100 * rng.random((5003, 6)), copy=False)  # its columns have strides
    frame[1], frame[2], frame["kind"] = frame[1].astype("i1"), frame[2].astype("f4"), frame[0] // 34
    frame.loc[1400:3100, 3] = np.nan  # a whole block, and the ends of two
    model = kf.TableKMeans(columns=range(6), categorical="kind", n_threads=n_threads)
    whole = frame.dropna()
    expected = np.c_[preprocessing.scale(whole.to_numpy(float)[:, :6]), pd.get_dummies(whole.kind)]
    found = model._prepare(model._table(frame)).X
    assert_allclose(found, expected, rtol=np.finfo(found.dtype).eps, atol=1e-13)


def test_categories_are_shares_and_a_new_one_gets_no_label(convert):
    model = kf.TableKMeans(3, categorical="town", exclude=["score"]).fit(convert(FRAME))
    shares = pd.crosstab(model.labels_, FRAME.town, normalize="index").add_prefix("town=")
    assert list(model.feature_names_in_) == [*shares, "age", "income"]
    assert_allclose(model.profile()[[*shares]].to_numpy(), shares)
    new = FRAME[:3].assign(town=["Oslo", None, FRAME.town[2]])
    assert_array_equal(model.predict(convert(new)), [-1, -1, model.labels_[2]])


def test_weights_act_as_repeated_rows():
    counts = RANDOM.integers(1, 5, N)
    weighted = kf.TableKMeans(3, weight="count").fit(FRAME.assign(count=counts))
    repeated = kf.TableKMeans(3).fit(FRAME.loc[FRAME.index.repeat(counts)])
    assert weighted.report_.numeric == NUMERIC
    assert_allclose(weighted.cluster_centers_, repeated.cluster_centers_)
    assert_array_equal(weighted.profile()["weight"], repeated.cluster_sizes_)
    given = kf.TableKMeans(3).fit(FRAME, sample_weight=counts)
    assert_array_equal(given.cluster_centers_, weighted.cluster_centers_)
    assert_array_equal(weighted.predict(FRAME), TRUTH)


def test_predict_finds_columns_by_name_and_does_not_scale_anew(convert):
    model = kf.TableKMeans(3).fit(FRAME)
    new = FRAME.loc[TRUTH == 2, ["score", "income", "age"]].rename(columns={"age": " AGE"})
    assert set(model.predict(convert(new))) == {2}
    with pytest.raises(ValueError, match="no column 'income', which the model was fitted on"):
        model.predict(FRAME.drop(columns="income"))
    with pytest.raises(ValueError, match="Two columns are called 'age'"):
        model.predict(FRAME.rename(columns={"id": "age"}))


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
def test_trimmed_rows_and_other_metrics(metric):
    frame = FRAME.copy()
    frame.loc[:2, NUMERIC] = [[120, 300_000, 30], [0, 400_000, -20], [130, 0, 40]]
    model = kf.TableKMeans(3, metric=metric, trim=0.025).fit(frame)
    assert np.count_nonzero(model.labels_ < 0) == 3
    assert_array_equal(model.predict(frame), model.labels_)
    groups = frame.groupby(model.labels_)[NUMERIC]
    expected = groups.median() if metric == "manhattan" else groups.mean()
    assert_allclose(model.profile()[NUMERIC], expected.drop(-1))


def test_rows_that_tie_at_the_trimming_limit_count_in_every_figure():
    frame = pd.DataFrame({"x": [0.0] * 10 + [-1, 1] * 5 + [50], "w": 2.0})
    model = kf.TableKMeans(1, trim=0.25, scale=None, weight="w").fit(frame)
    kept, center = frame.x[model.labels_ == 0], model.cluster_centers_[0, 0]
    assert_array_equal(model.predict(frame), model.labels_)
    assert (model.cluster_sizes_[0], model.cluster_weights_[0], len(kept)) == (20, 40, 20)
    assert model.inertia_ == pytest.approx(2 * ((kept - center) ** 2).sum())


@pytest.mark.parametrize(("k", "optimum"), [(3, 78.8514414261460), (5, 46.4461820512821)])
def test_restarts_reach_the_iris_optima_at_any_thread_count(k, optimum):
    frame = pd.concat([load_iris(as_frame=True).data] * 4)  # large enough to run side by side
    for seed in range(5):
        one, three = (
            kf.TableKMeans(k, scale=None, random_state=seed, n_threads=n).fit(frame) for n in (1, 3)
        )
        assert one.inertia_ == pytest.approx(4 * optimum, rel=1e-3)
        assert one.cluster_centers_.tobytes() == three.cluster_centers_.tobytes()


@pytest.mark.parametrize(
    ("frame", "options", "n_starts"),
    [
        (FRAME, {}, 4),
        (FRAME, {"n_init": 9}, 9),
        (pd.DataFrame(RANDOM.random((300, 30))), {}, 16),
        (pd.DataFrame(RANDOM.random((300, 30))), {"refine": None}, 50),
    ],
)
def test_restarts_stop_once_the_best_result_repeats(frame, options, n_starts, capsys):
    kf.TableKMeans(3, verbose=1, **options).fit(frame)
    assert capsys.readouterr().out.count("Start ") == n_starts


def test_a_warning_points_at_the_callers_line():
    with pytest.warns(kf.ConvergenceWarning) as caught:
        kf.TableKMeans(9, max_iter=1).fit(FRAME)
    assert caught[0].filename == __file__


@pytest.mark.parametrize("scale", ["standard", "robust", "minmax"])
def test_a_row_of_weight_zero_has_no_say_in_the_scale(scale):
    frame = FRAME.assign(income=FRAME.income.mask(FRAME.index < 9, 1e9), w=FRAME.index >= 9)
    model = kf.TableKMeans(3, scale=scale, weight="w").fit(frame)
    assert model.inertia_ == pytest.approx(kf.TableKMeans(3, scale=scale).fit(FRAME[9:]).inertia_)


def test_one_column_does_not_stand_for_two():
    frame = FRAME.rename(columns={"age": "x_1", "score": "x1"})
    model = kf.TableKMeans(3).fit(frame)
    with pytest.raises(ValueError, match="both 'x_1' and 'x1'"):
        model.predict(frame.drop(columns="x_1"))
    with pytest.raises(ValueError, match=r"(?s)Every row is left out.*120 in income"):
        model.score(frame.assign(income=np.nan))


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (pd.DataFrame({"x": ["7%", "9%", "8"]}), {}, "'x' has '8' at row 2"),
        (with_cell(FRAME, "income", "unknown"), {}, r"'income' has 'unknown' at row 70.*exclude="),
        (with_cell(FRAME, "income", np.inf), {}, "'income' has 'inf' at row 70"),
        (with_cell(FRAME, "income", "12,5").astype(str), {}, "'income' has '12,5' at row 70"),
        (FRAME.assign(income=FRAME.income * 1e303), {}, "'income' reaches .*e.30"),
        (with_cell(FRAME, "score", -1), {"weight": "score"}, "weight -1 at row 70"),
        (pd.DataFrame({"x": ["$1", "$2", "€3"]}), {}, "'€3' at row 2"),
        (pd.DataFrame({"x": ["7", "1,200", "3"]}), {}, "'1,200' at row 1.*fraction or thousands"),
        (pd.DataFrame({"x": ["7", "1.200", "3"]}), {}, "'1.200' at row 1.*fraction or thousands"),
        (FRAME, {"columns": ["town"]}, r"categorical=\['town'\]"),
        (FRAME, {"exclude": ["incme"]}, "no column 'incme'.*'income'"),
        (FRAME[["id", "town"]], {}, "No column is left.*town"),
        (FRAME[:2], {}, "only 2 usable rows"),
        (FRAME[:0], {}, "no rows"),
        (FRAME, {"scale": "z"}, "scale is 'z'"),
        (FRAME, {"missing": "mean"}, "missing is 'mean'"),
    ],
)
def test_errors_name_the_cause(frame, options, message):
    with pytest.raises(ValueError, match=message):
        kf.TableKMeans(3, **options).fit(frame)


def test_awkward_names_and_the_estimator_conventions():
    frame = FRAME[NUMERIC].set_axis(["size", "size", 7], axis=1)
    before, model = frame.copy(), clone(kf.TableKMeans(3))
    with pytest.raises(kf.NotFittedError):
        model.profile()
    with pytest.raises(TypeError, match="use KMeans for an array"):
        model.fit(frame.to_numpy())
    assert model.elbow(frame).best_k == 3
    assert_array_equal(model.fit_predict(frame), TRUTH)
    assert list(model.profile()["size"]) == SIZES and model.profile().shape == (3, 6)
    pd.testing.assert_frame_equal(frame, before)


def test_a_sweeps_model_refuses_the_unscaled_frame():
    numbers = FRAME[NUMERIC]
    with pytest.raises(ValueError, match=r"fitted on 'age \(scaled\)'.*prepared as for the fit"):
        kf.TableKMeans().elbow(numbers, [2, 3]).model(3).predict(numbers)
    model = kf.TableKMeans(scale=None).elbow(numbers, [2, 3]).model(3)
    assert_array_equal(model.predict(numbers), model.labels_)
