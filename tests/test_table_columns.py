"""Which of a frame's columns are used, and how their cells are read."""

import numpy as np
import pandas as pd
import pytest
from customers import FRAME, NUMERIC, TRUTH
from numpy.testing import assert_array_equal

import kmeans_fast as kf

N = len(FRAME)
RANDOM = np.random.default_rng(1)


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("joined", pd.date_range("2020-01-01", periods=N), "date"),
        ("joined", pd.date_range("2020-01-01", periods=N).strftime("%d/%m/%Y"), "date"),
        ("joined", pd.date_range("2020-01-01", periods=N).strftime("%Y%m%d").astype(int), "date"),
        ("start_date", RANDOM.integers(43_000, 45_000, N), "date"),
        ("Joined", RANDOM.integers(43_000, 45_000, N), "date"),
        ("has_phone", RANDOM.random(N) < 0.5, None),
        ("OrdersPerZip", RANDOM.integers(40, size=N), None),
        ("tier", pd.Categorical(RANDOM.choice(["1", "2"], N)), "text"),
        ("CustomerID", RANDOM.integers(40, size=N), "id"),
        ("Zip Code", RANDOM.integers(10_000, 99_999, N), "id"),
        ("place", [f"{n:05}" for n in RANDOM.integers(20_000, size=N)], "id"),
        ("contact", RANDOM.integers(2 * 10**9, 9 * 10**9, N), "id"),
        ("n", RANDOM.permutation(N) + 1000, "id"),
        ("cluster", TRUTH, "label"),
        ("fee", np.full(N, 3.5), "constant"),
        ("rare", np.where(np.arange(N) < 25, np.nan, RANDOM.random(N)), "blank"),
        ("rare", np.where(np.arange(N) < 24, np.nan, RANDOM.random(N)), None),
        ("paid", RANDOM.integers(10**6, size=N), None),
        ("salary", np.sort(RANDOM.choice(10**6, N, replace=False)), None),
        ("revenue_to_date", RANDOM.integers(10**4, 10**5, N), None),
        ("score", RANDOM.permutation(N), None),
        ("rate", np.where(np.arange(N) % 2, 0.1 + 0.2, 0.3), "constant"),
        ("member", RANDOM.random(N) < 0.5, None),
    ],
)
def test_which_columns_are_skipped(convert, name, values, reason):
    report = kf.TableKMeans(3).fit(convert(FRAME.assign(**{name: values}))).report_
    assert report.skipped.get(name) == reason
    assert (name in report.numeric) == (reason is None)
    assert name in str(report)


def test_row_names_that_pandas_wrote_are_not_clustered():
    frame = FRAME.set_axis(FRAME.index % 40).reset_index(names="Unnamed: 0")
    assert kf.TableKMeans(3).fit(frame).report_.numeric == NUMERIC


def test_few_whole_values_are_used_and_named():
    report = kf.TableKMeans(3).fit(FRAME.assign(region=np.arange(N) % 4)).report_
    assert report.possible_codes == ["region"] and "region" in report.numeric
    assert "categorical=['region']" in str(report)


def test_a_code_is_one_category_however_it_is_stored():
    frame = FRAME.assign(region=np.arange(N) % 3)
    model = kf.TableKMeans(4, categorical=["region"]).fit(frame)
    for kind in (float, str):
        assert_array_equal(model.predict(frame.astype({"region": kind})), model.labels_)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["$1,200.50", "-$3", "($4.25)"], [1200.5, -3, -4.25]),
        (["1.200,5 €", "3,25 €", "1.000 €"], [1200.5, 3.25, 1000]),
        (["1\u202f200", "1'500", "\u22123"], [1200, 1500, -3]),
        ([" $1,200 ", " $-   ", " $3.50 "], [1200, 0, 3.5]),
        (["12%", "7.5%", "100 %"], [0.12, 0.075, 1]),
        (["1.234", " 2e3 ", "+.5"], [1.234, 2000, 0.5]),
        (["1,234,567", "1,234", "76,54,321"], [1_234_567, 1234, 7_654_321]),
    ],
)
def test_numbers_as_people_write_them(convert, cells, values):
    model = kf.TableKMeans(3, scale=None).fit(convert(pd.DataFrame({"x": cells})))
    assert_array_equal(model.cluster_centers_[model.labels_, 0], values)


def test_a_later_table_inherits_the_decimal_mark():
    model = kf.TableKMeans(2).fit(pd.DataFrame({"x": ["1,5", "2,5", "1.200", "1.300"]}))
    assert model.predict(pd.DataFrame({"x": ["1.250"]}))[0] == model.labels_[2]


def test_na_values_cover_words_and_numbers():
    frame = FRAME.astype({"age": object})
    frame.loc[0, "age"], frame.loc[1, "score"] = "unknown", -999
    model = kf.TableKMeans(3, na_values=["unknown", -999]).fit(frame)
    assert_array_equal(model.labels_, [-1, -1, *TRUTH[2:]])


@pytest.mark.parametrize(("mark", "n_missing"), [(-999.9, 1), (1e20, 1), (99_999_999, 0)])
def test_a_missing_mark_is_found_in_float32_and_a_neighbour_is_not(convert, mark, n_missing):
    frame = pd.DataFrame({"x": np.float32([0.5, 1.5, 2.5, 3.5, 4.5, mark])})
    assert kf.TableKMeans(2, na_values=[mark]).fit(convert(frame)).report_.n_left_out == n_missing


def test_long_codes_stay_apart_or_are_refused(convert):
    frame = FRAME.assign(shop=2**60 + np.arange(N) % 2)
    model = kf.TableKMeans(3, categorical="shop").fit(convert(frame))
    assert list(model.feature_names_in_[-2:]) == [f"shop={2**60}", f"shop={2**60 + 1}"]
    with pytest.raises(ValueError, match="'shop' has codes of 16 digits"):
        model.predict(convert(frame.astype({"shop": float})))


@pytest.mark.parametrize(
    ("fitted", "later", "clash"),
    [
        ("{}%", "{}", "is in bare numbers, but the model was fitted on %"),
        ("{}", "{}%", "is in %, but the model was fitted on bare numbers"),
        ("${}", "{} €", "is in €, but the model was fitted on \\$"),
        ("{}%", "0.{}", None),
        ("${}", "{}", None),
    ],
)
def test_new_rows_in_another_unit_get_a_warning(fitted, later, clash):
    model = kf.TableKMeans(3).fit(FRAME.assign(age=FRAME["age"].map(fitted.format)))
    new = FRAME.assign(age=FRAME["age"].map(later.format))
    if clash is None:
        assert_array_equal(model.predict(new), TRUTH)
    else:
        with pytest.warns(UserWarning, match=f"'age' {clash}"):
            model.predict(new)
