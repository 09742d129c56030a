"""kf.save and kf.load."""

import base64
import hashlib
import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from customers import FRAME
from datasets import blobs
from numpy.testing import assert_array_equal

import kmeans_fast as kf
import kmeans_fast.sklearn

X, _ = blobs(300, 3, 4)  # enough for the labels to be packed
FIXTURES = Path(__file__).parent / "fixtures"
KINDS = [kf.KMeans, kf.MiniBatchKMeans, kf.BisectingKMeans]
KINDS += [getattr(kf.sklearn, name) for name in kf.sklearn.__all__]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.json"


def assert_identical(one, other):
    assert type(one) is type(other)
    if isinstance(one, np.ndarray) and one.dtype != object:
        assert (one.dtype, one.shape, one.tobytes()) == (other.dtype, other.shape, other.tobytes())
    elif isinstance(one, list | tuple | np.ndarray):
        for pair in zip(one, other, strict=True):
            assert_identical(*pair)
    elif hasattr(one, "__dict__"):
        assert_identical(sorted(vars(one).items()), sorted(vars(other).items()))
    else:
        assert repr(one) == repr(other)


def through(path, model):
    kf.save(model, path)
    json.loads(path.read_text(), parse_constant=pytest.fail)
    return kf.load(path)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("rows", [X, X.astype(np.float32), pd.DataFrame(X, columns=[*"aé$"])])
def test_every_bit_comes_back(path, kind, rows):
    model = kind(np.int64(4), random_state=0).fit(rows)
    loaded = through(path, model)
    assert_identical(loaded, model)
    assert_array_equal(loaded.transform(rows), model.transform(rows))
    assert_array_equal(loaded.predict(rows), model.predict(rows))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"categorical": ("town",), "missing": "median", "scale": "log", "na_values": [-1, "?"]},
        {"metric": "cosine", "trim": 0.05, "weight": "score"},
    ],
)
def test_a_table_model_keeps_its_preparation(path, options):
    model = kf.TableKMeans(3, **options).fit(FRAME)
    loaded = through(path, model)
    assert_identical(loaded, model)
    assert_array_equal(loaded.predict(FRAME), model.labels_)
    pd.testing.assert_frame_equal(loaded.profile(), model.profile(), check_exact=True)


@pytest.mark.parametrize(
    "make",
    [
        np.random.RandomState,
        np.random.default_rng,
        lambda n: np.random.Generator(np.random.Philox(n)),
    ],
)
def test_a_random_stream_carries_on(path, make):
    model = kf.KMeans(4, random_state=make(3)).fit(X)
    assert through(path, model).random_state.random() == model.random_state.random()


def test_a_start_is_kept_and_a_callable_gives_way_to_the_centres(path):
    model = kf.KMeans(4, init=X[:4], tol=np.float32(0.1)).fit(X)
    assert_identical(through(path, model), model)
    model = kf.KMeans(4, init=lambda rows, k, random_state: rows[:k]).fit(X)
    assert_array_equal(through(path, model).init, model.cluster_centers_)
    assert callable(model.init)


@pytest.mark.parametrize(
    ("dtype", "extremes", "packed_as"),
    [
        ("int32", [-1, 127], "int8"),
        ("int32", [0, 255], "uint8"),
        ("int32", [-1, 128], "int16"),
        (">i4", [0, 2**16 - 1], "uint16"),
        ("int64", [0, 2**16], "int32"),
        ("int64", [-(2**31) - 1, 0], "int64"),
        ("uint64", [0, 2**64 - 1], "uint64"),
        ("bool", [True, False], "bool"),
        ("float32", [np.nan, -0.0], "float32"),
        (">f8", [-np.inf, 5e-324], "float64"),
    ],
)
def test_a_long_array_is_packed_as_documented(path, dtype, extremes, packed_as):
    model = kf.KMeans(2).fit(X[:9])
    model.init = np.array([extremes] * 200, dtype, order="F")
    loaded = through(path, model).init
    assert_identical(loaded, model.init.astype(model.init.dtype.name))
    assert loaded.flags.writeable
    document = json.loads(path.read_text())
    assert document["model"]["attributes"]["init"]["packed_as"] == packed_as
    expected = np.array(extremes * 200, np.dtype(packed_as).newbyteorder("<")).tobytes()
    assert [*map(base64.b64decode, document["packed"])] == [expected]


def test_mini_batches_carry_on(path):
    model = kf.MiniBatchKMeans(4, random_state=0).partial_fit(X[:100])
    assert_identical(through(path, model).partial_fit(X[100:]), model.partial_fit(X[100:]))


def test_a_scikit_learn_output_setting_is_kept(path):
    model = kf.sklearn.KMeans(4).set_output(transform="pandas").fit(X)
    pd.testing.assert_frame_equal(through(path, model).transform(X), model.transform(X))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[: len(text) // 2], "is damaged .it is not JSON"),
        (lambda text: "", "is damaged"),
        (lambda text: "[" * 100_000, "is damaged"),
        (lambda text: text.replace('"n_clusters": 4', '"n_clusters": 5'), "checksum"),
        (lambda text: text.replace('"model"', '"mode"'), "it lacks 'model'"),
        (lambda text: text.replace('"format_version": 2', '"format_version": 3'), "newer.*Upgrade"),
        (lambda text: text.replace('"format_version": 2', '"format_version": 0'), "version is 0"),
        (lambda text: text.replace('[\n    "A', '[\n    "B'), "checksum"),
        (lambda text: text.replace('[\n    "A', '[\n    "'), "is damaged .Incorrect padding"),
        (lambda text: text.replace('[\n    "A', '[7, "A'), "is damaged"),
        (lambda text: text.replace('"packed": [', '"lost": ['), "checksum"),
        (lambda text: "[1, 2]", "not a kmeans_fast model"),
    ],
)
def test_a_bad_file_gets_a_clear_error(path, damage, message):
    kf.save(kf.KMeans(4).fit(X), path)
    path.write_text(damage(path.read_text()))
    with pytest.raises(ValueError, match=f"model.json.*{message}"):
        kf.load(path)


@pytest.mark.parametrize("layout", [{"indent": 4}, {"separators": (",", ":")}])
def test_the_checksum_is_the_documented_one_in_any_layout(path, layout):
    model = kf.TableKMeans(3, random_state=np.random.RandomState(0))
    model.fit(pd.concat([FRAME] * 3).rename(columns={"age": ' "model": é,\n }'}))
    kf.save(model, path)
    document = json.loads(path.read_text())
    canonical = json.dumps(document["model"], sort_keys=True).encode()
    packed = [*map(base64.b64decode, document["packed"])]
    assert len(packed) > 1
    assert document["sha256"] == hashlib.sha256(b"".join([canonical, *packed])).hexdigest()
    path.write_text(json.dumps(document, **layout), "utf-16", newline="\r\n")
    assert_array_equal(kf.load(path).labels_, model.labels_)


def test_a_failed_save_leaves_the_old_file(path, monkeypatch):
    def fail(descriptor):
        raise OSError("no space")

    path.write_text("old")
    with pytest.raises(kf.NotFittedError):
        kf.save(kf.KMeans(), path)
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match="no space"):
        kf.save(kf.KMeans(4).fit(X), path)
    assert path.read_text() == "old" and [*path.parent.iterdir()] == [path]


def test_a_link_and_permissions_are_kept(path):
    path.touch(0o600)
    (link := path.with_name("link.json")).symlink_to(path)
    kf.save(kf.KMeans(4).fit(X), link)
    assert link.is_symlink() and path.stat().st_mode & 0o777 == 0o600
    assert kf.load(path).n_clusters == 4


def test_version_1_files_still_load():
    model = kf.load(FIXTURES / "kmeans-v1.json")
    assert_array_equal(model.cluster_centers_[model.predict([[1, 1], [9, 9]])], [[0.1, 1], [10, 9]])
    model = kf.load(FIXTURES / "table-v1.json")
    new = pd.DataFrame({"income": [88_000, None], "age": [44, 24], "score": [5, 8], "town": "Köln"})
    assert_array_equal(model.predict(new), [1, 0])
    assert list(model.profile()["size"]) == [60, 40, 20]


def test_a_version_2_file_still_loads():
    model = kf.load(FIXTURES / "kmeans-v2.json")
    assert_array_equal(model.labels_, np.arange(300, dtype=np.int32) % 2, strict=True)
    assert_array_equal(model.cluster_centers_, np.arange(300).reshape(2, 150) / 4, strict=True)
