"""Every form of numeric input gives the answer of the plain array."""

import pickle
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import kmeans_fast as kf
from kmeans_fast import _core, reference
from kmeans_fast._validation import check_matrix, check_rows, frames, is_mapped

# Whole numbers that every type holds exactly, and whose sums overflow the narrow ones.
X = np.random.default_rng(0).integers(128, size=(700, 3)).astype(float)
EXPECTED = reference.lloyd(X, X[:4] + 0.25)


def read_only(array):
    view = array.view()
    view.flags.writeable = False
    return view


def misaligned(array):
    shifted = np.empty(array.nbytes + 1, np.uint8)[1:].view(array.dtype).reshape(array.shape)
    shifted[...] = array
    return shifted


def columns_of(*dtypes):
    return {name: X[:, j].astype(dtypes[j]) for j, name in enumerate("abc")}


LAYOUTS = {
    "list": np.ndarray.tolist,
    "column order": np.asfortranarray,
    "with gaps": lambda array: array.repeat(2, axis=-1)[..., ::2],
    "backwards": lambda array: np.flip(np.flip(array).copy()),
    "swapped bytes": lambda array: array.astype(array.dtype.newbyteorder()),
    "misaligned": misaligned,
    "read-only": read_only,
    "memoryview": memoryview,
    "nothing masked": lambda array: np.ma.masked_less(array, -1),
}
FLOAT64_FORMS = {
    **{name: layout(X) for name, layout in LAYOUTS.items()},
    **{name: X.astype(name) for name in ("int8", "uint8", ">i2", "int64", "uint64", "longdouble")},
    "objects": [[Decimal(a), Fraction(b), int(c)] for a, b, c in X],
    "pandas": pd.DataFrame(X),
    "pandas, mixed": pd.DataFrame(columns_of("u1", "f4", "i8")),
    "pandas, nullable": pd.DataFrame(X).convert_dtypes(),
    "pandas, objects": pd.DataFrame(columns_of("f8", "O", "i4")),
    "pandas, sparse columns": pd.DataFrame(X).astype(pd.SparseDtype(float, 0)),
    "pandas, awkward names": pd.DataFrame(X, np.zeros(700), ["tocsr", "mask", "collect"]),
    "polars, mixed": pl.DataFrame(columns_of("u1", "f4", "i8")),
    "polars, decimal": pl.DataFrame(X).cast(pl.Decimal(9, 2)),
    "polars, 128 bits": pl.DataFrame(X).cast(pl.Int128),
}
FLOAT32_FORMS = {
    **{name: X.astype(name) for name in ("float16", "float32", ">f4")},
    "pandas, float32": pd.DataFrame(columns_of("f4", "f4", "f4")),
    "polars, float32": pl.DataFrame(columns_of("f4", "f4", "f4")),
}
FORMS = FLOAT64_FORMS | FLOAT32_FORMS


@pytest.mark.parametrize("form", FORMS)
def test_forms_of_the_data(form, monkeypatch):
    monkeypatch.setattr(frames, "SLICE_VALUES", 500)  # so that a frame takes several slices
    model = kf.KMeans(4, init=X[:4] + 0.25, tol=0).fit(FORMS[form])
    assert model.cluster_centers_.dtype == (np.float32 if form in FLOAT32_FORMS else np.float64)
    np.testing.assert_allclose(model.cluster_centers_, EXPECTED.centers, rtol=1e-7)
    np.testing.assert_array_equal(model.labels_, EXPECTED.labels)
    for other in (FORMS[form], X, X.astype(np.float32), X.astype(int)):
        np.testing.assert_array_equal(model.predict(other), EXPECTED.labels)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_forms_of_the_other_arguments(layout):
    change, weights, labels = LAYOUTS[layout], X[:, 0] + 1, EXPECTED.labels.astype(np.int32)
    model = kf.KMeans(4, init=change(X[:4] + 0.25), tol=0).fit(X, sample_weight=change(weights))
    expected = reference.lloyd(X, X[:4] + 0.25, sample_weight=weights)
    np.testing.assert_array_equal(model.labels_, expected.labels)
    np.testing.assert_array_equal(kf.assign(X, change(EXPECTED.centers))[0], labels)
    np.testing.assert_allclose(kf.update(X, change(labels), 4)[0], EXPECTED.centers)


@pytest.mark.parametrize("series", [pd.Series, pl.Series])
def test_labels_and_weights_from_a_frames_columns(series):
    centers, sizes = kf.update([[0], [4], [9]], series([0, 0, 1]), 2, series([3, 1, 2]))
    assert (centers.tolist(), sizes.tolist()) == ([[1], [9]], [4, 2])


@pytest.mark.parametrize("make", [np.array, pd.DataFrame, pl.DataFrame])
def test_booleans_are_zeros_and_ones(make):
    centers, _, wcss = kf.k_means(make(np.array([[True, False]] * 3 + [[True, True]])), 1)
    assert (centers.tolist(), wcss) == ([[1, 0.25]], 0.75)


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame])
def test_integers_beside_float32_columns_keep_their_digits(make):
    frame = make({"count": np.int32([2**24 + 1]), "share": np.float32([0.5])})
    assert kf.k_means(frame, 1)[0].tolist() == [[2**24 + 1, 0.5]]


def test_an_unpickled_array_is_read_in_place():
    """Its dtype equals the usual one, but is another object."""
    rows = pickle.loads(pickle.dumps(X[:20]))
    assert check_rows(rows) is rows
    assert _core.assign_briefly(rows, rows, "euclidean", 1, int, False).tolist() == [*range(20)]


def test_a_memmap_is_read_in_place(tmp_path):
    np.save(tmp_path / "X.npy", X)
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    assert is_mapped(check_matrix(mapped[5:]))
    assert not is_mapped(check_matrix(mapped[::2]))
    labels = kf.KMeans(4, init=X[:4] + 0.25, tol=0).fit_predict(mapped)
    np.testing.assert_array_equal(labels, EXPECTED.labels)


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_column_names_are_kept_and_checked(make):
    columns = columns_of("f8", "f8", "f8")
    model = kf.KMeans(4, init=X[:4]).fit(make(columns))
    assert model.feature_names_in_.tolist() == ["a", "b", "c"]
    for method in (model.predict, model.transform, model.score):
        with pytest.raises(ValueError, match=r"'c' as column 1, .* fitted on 'b'. Pass X\["):
            method(make({name: columns[name] for name in "acb"}))


@pytest.mark.parametrize("form", [np.asfortranarray, pd.DataFrame, pl.DataFrame, np.int32])
def test_large_input_is_converted_in_blocks(form):
    rows = np.random.default_rng(0).integers(100, size=(170_001, 7)).astype(float)
    np.testing.assert_equal(kf.assign(form(rows), rows[:3], n_threads=3), kf.assign(rows, rows[:3]))


STRIDES = {
    "column order": np.asfortranarray,
    "rows reversed": lambda array: array[::-1],
    "columns reversed": lambda array: array[:, ::-1],
    "both reversed, in column order": lambda array: np.asfortranarray(array)[::-1, ::-1],
    "some rows and columns": lambda array: array[1::2, ::3],
    "first columns": lambda array: array[:, :-1],
    "one column": lambda array: array[:, 2:3],
    "one row": lambda array: array.reshape(1, -1)[:, ::2],
    "one row repeated": lambda array: np.broadcast_to(array[0], array.shape),
    "one column repeated": lambda array: np.broadcast_to(array[:, :1], array.shape),
    "overlapping rows": lambda array: sliding_window_view(array.ravel(), 6),
    "field of records": lambda array: np.rec.fromarrays([array, array > 0]).f0,
    "matrix": lambda array: array.T.view(np.matrix),
}


@pytest.mark.parametrize("dtype", ["f4", "f8", "i4", "i8", "u4", ">f8"])
@pytest.mark.parametrize("layout", STRIDES)
def test_the_copy_of_any_strides_is_numpys(layout, dtype):
    whole = np.random.default_rng(0).integers(1 << 31, size=(9001, 11)).astype(dtype)
    view = STRIDES[layout](whole)
    expected = np.array(view, np.float32 if dtype == "f4" else np.float64, order="C")
    for n_threads in (1, 3):
        found = check_rows(view, lambda count=n_threads: count)
        assert found.flags.c_contiguous
        np.testing.assert_array_equal(found, expected, strict=True)
