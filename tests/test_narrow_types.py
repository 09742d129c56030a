"""uint8, int8 and float16 rows are read in place, and give the result of their converted copy."""

import os
import sys

import numpy as np
import pytest
from child import output_of
from datasets import blobs
from numpy.testing import assert_array_equal

import kmeans_fast as kf

WIDER = {"uint8": np.float64, "int8": np.float64, "float16": np.float32}


@pytest.mark.parametrize("dtype", WIDER)
@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
@pytest.mark.parametrize("d", [1, 3, 17, 70])
def test_every_bit_is_that_of_the_converted_rows(dtype, metric, d, every_isa):
    X = np.clip(40 * blobs(2000, d, 6)[0] + 128 * (dtype == "uint8"), -128, 255)
    X = np.minimum(X, 127 if dtype == "int8" else 255).astype(dtype)
    k = 1 if (metric, d) == ("cosine", 1) else 30
    narrow, wide = (
        kf.KMeans(k, metric=metric, random_state=0).fit(rows)
        for rows in (X, X.astype(WIDER[dtype]))
    )
    assert narrow.cluster_centers_.dtype == WIDER[dtype]
    assert_array_equal(narrow.cluster_centers_, wide.cluster_centers_)
    assert_array_equal(narrow.predict(X), wide.labels_)
    assert_array_equal(narrow.transform(X), wide.transform(X.astype(WIDER[dtype])))


def test_every_float16_is_read_exactly(every_isa):
    values = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    finite = values[np.isfinite(values)][None]
    assert_array_equal(kf.update(finite, [0], 1)[0], finite.astype(np.float32))
    for bad, word in (np.nan, "NaN"), (-np.inf, "infinity"):
        with pytest.raises(ValueError, match=f"{word} at row 1, column 0"):
            kf.KMeans(1).fit(np.array([[1], [bad]], np.float16))


@pytest.mark.skipif(sys.platform != "linux", reason="needs holes in files, and RLIMIT_DATA")
@pytest.mark.skipif("libasan" in os.environ.get("LD_PRELOAD", ""), reason="the cap is too low")
def test_a_file_of_more_than_two_to_the_31_values_fits_under_a_memory_cap(tmp_path):
    """The file is a hole but for its last rows, which 32-bit offsets would miss."""
    code = """
        import resource, sys
        import numpy as np, kmeans_fast as kf

        shape = 2**21 + 100, 1024
        np.memmap(sys.argv[1], np.uint8, "w+", shape=shape)[-50:] = 200
        X = np.memmap(sys.argv[1], np.uint8, "r", shape=shape)
        resource.setrlimit(resource.RLIMIT_DATA, (500 << 20, 500 << 20))
        model = kf.KMeans(2, init=[[1] * 1024, [99] * 1024], n_threads=2).fit(X)
        print(*model.cluster_sizes_, *model.cluster_centers_[:, -1], model.inertia_)
    """
    printed = output_of(code, tmp_path / "rows", OPENBLAS_NUM_THREADS="1")
    assert printed == f"{2**21 + 50} 50 0.0 200.0 0.0"
