"""Parquet and .npy, and from one format to another."""

import numpy as np
import pandas as pd
import pyarrow.parquet
import pytest
from customers import FIT, FRAME, NUMERIC, TRUTH, text, with_cell, write


def test_parquet_keeps_its_types(run):
    frame = FRAME.assign(day=pd.Timestamp("2024-01-02", tz="UTC"), age=FRAME.age.astype("Int8"))
    frame.loc[4, "age"] = None
    frame.set_axis(np.arange(len(frame)) ** 2 % 97).to_parquet("in.parquet")
    run.output("fit", "in.parquet", *FIT, "-o", "out.parquet")
    before, after = map(pyarrow.parquet.read_table, ("in.parquet", "out.parquet"))
    assert after.drop_columns("cluster").equals(before)
    assert after["cluster"].to_pylist() == [*TRUTH[:4], None, *TRUTH[5:]]


def test_arrays(run):
    np.save("in.npy", X := FRAME[NUMERIC].to_numpy(np.float32))
    run.output("fit", "in.npy", *FIT, "-o", "out.npy")
    np.testing.assert_array_equal(np.load("out.npy"), np.c_[X, TRUTH].astype("f4"), strict=True)
    np.save("in.npy", FRAME[NUMERIC].to_records(index=False))
    assert run.output("fit", "in.npy", *FIT).decode() == text(
        FRAME[NUMERIC].assign(cluster=TRUTH), lineterminator="\r\n"
    )
    np.save("in.npy", X.astype(object))
    assert "not a whole array of numbers" in run.error("fit", "in.npy")


@pytest.mark.parametrize("name", ["out.xlsx", "out.parquet", "out.tsv"])
def test_text_stays_text_in_another_format(run, name):
    frame = with_cell(FRAME, "town", '=HYPERLINK("x")').rename(columns={"age": "=age"})
    frame = frame.assign(score=frame.score + 0.1 + 0.2, big="12345678901234567890").astype(
        {"town": str}
    )
    run.output("fit", write("in.csv", text(frame)), *FIT, "-o", name)
    texts = {"dtype": {"id": str, "big": str}}
    read = {
        "out.xlsx": lambda: pd.read_excel(name, engine="openpyxl", **texts),
        "out.parquet": lambda: pd.read_parquet(name).astype({"cluster": int}),
        "out.tsv": lambda: pd.read_csv(name, sep="\t", **texts),
    }
    exact = name != "out.tsv"  # pandas's parser may round
    pd.testing.assert_frame_equal(read[name](), frame.assign(cluster=TRUTH), check_exact=exact)


@pytest.mark.parametrize("name", ["in.xlsx", "in.parquet", "in.npy"])
def test_a_damaged_file_is_named(run, name):
    assert f"{name}: The file is not" in run.error("fit", write(name, text(FRAME)))


def test_large_unsigned_values_keep_their_digits(run):
    np.save("in.npy", X := np.uint64(2**63 + 1) + np.arange(9, dtype="u8")[:, None] ** 15)
    run.output("fit", "in.npy", *FIT, "--columns", "column 1", "-o", "out.npy")
    np.testing.assert_array_equal(np.load("out.npy")[:, :1], X, strict=True)
