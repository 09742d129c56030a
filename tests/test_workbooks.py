"""Sheets are read as people lay them out, and come back with nothing lost."""

import csv
import datetime
import io
import re
from zipfile import ZipFile

import numpy as np
import openpyxl.chart
import pandas as pd
import pyarrow.parquet
import pytest
from customers import FIT, FRAME, TRUTH, text, with_cell, write

import kmeans_fast as kf


def values_of(sheet):
    return [[(cell.value, cell.data_type) for cell in row] for row in sheet.iter_rows()]


def test_a_workbook_keeps_its_cells_and_other_sheets(run):
    frame = with_cell(FRAME, "town", "=1+1").assign(day=datetime.datetime(2024, 1, 2))
    with pd.ExcelWriter("in.xlsx", engine="openpyxl") as writer:
        pd.DataFrame({"about": ["=SUM(1,2)"]}).to_excel(writer, sheet_name="Notes")
        frame.to_excel(writer, sheet_name="Data", index=False, startrow=2, startcol=1)
        writer.book["Data"]["A1"], writer.book["Data"]["C74"].data_type = "Customers", "s"
    assert "'Notes', 'Data'. Name one" in run.error("fit", "in.xlsx")
    run.output("fit", "in.xlsx", *FIT, "--sheet", "Data", "-o", "out.xlsx")
    before, after = map(openpyxl.load_workbook, ("in.xlsx", "out.xlsx"))
    assert values_of(after["Notes"]) == values_of(before["Notes"])
    assert [row[:-1] for row in values_of(after["Data"])] == values_of(before["Data"])
    assert [row[-1][0] for row in values_of(after["Data"])] == [None, None, "cluster", *TRUTH]
    rows = [
        *csv.reader(io.StringIO(run.output("fit", "in.xlsx", *FIT, "--sheet", "Data").decode()))
    ]
    assert rows[71][1:4] == ["0071", "'=1+1", str(FRAME.age[70])]


def test_a_formula_is_read_as_its_saved_value_and_kept(run):
    with_cell(FRAME, "age", f"={FRAME.age[70]}").to_excel(
        "raw.xlsx", index=False, engine="openpyxl"
    )
    with ZipFile("raw.xlsx") as raw, ZipFile("in.xlsx", "w") as saved:
        for name in raw.namelist():  # as a spreadsheet would, on working it out
            saved.writestr(
                name, re.sub(rb"<f>(\d+)</f><v ?/>", rb"<f>\1</f><v>\1</v>", raw.read(name))
            )
    run.output("fit", "in.xlsx", *FIT, "-o", "out.xlsx")
    assert openpyxl.load_workbook("out.xlsx").active["C72"].value == f"={FRAME.age[70]}"
    expected = FRAME.assign(cluster=TRUTH)
    pd.testing.assert_frame_equal(
        pd.read_excel("out.xlsx", engine="openpyxl", dtype={"id": str}), expected
    )


@pytest.mark.parametrize("prefix", [b"", b"x:"])
@pytest.mark.parametrize(("beyond", "column"), [("styles", 6), ("formula", 8), ("merged", 9)])
def test_the_new_column_takes_the_first_free_place_in_a_sheet(run, prefix, beyond, column):
    with pd.ExcelWriter("raw.xlsx", engine="openpyxl") as writer:
        FRAME.to_excel(writer, index=False)
        sheet = writer.book.active
        sheet.add_chart(openpyxl.chart.BarChart(), "K1")
        for name in ("F2", "G2", "J3", "F4"):
            sheet[name].number_format = "0.00"
        if beyond == "formula":
            sheet["G5"] = "=1+1"
        elif beyond == "merged":
            sheet.merge_cells("G6:H7")
    path = "xl/worksheets/sheet1.xml"
    with ZipFile("raw.xlsx") as raw, ZipFile("in.xlsx", "w") as saved:
        parts = {name: raw.read(name) for name in raw.namelist()}
        if prefix:  # as .NET programs write
            parts[path] = re.sub(rb"(</?)", rb"\1x:", parts[path]).replace(b"xmlns=", b"xmlns:x=")
        for name, part in parts.items():
            saved.writestr(name, part)
    run.output("fit", "in.xlsx", *FIT, "-o", "out.xlsx", "--label-name", "=<&>")
    with ZipFile("out.xlsx") as out:
        assert [name for name in parts if out.read(name) != parts[name]] == [path]
    with open("out.xlsx", "rb") as out:  # this reader trusts the sheet's declared extent
        rows = values_of(openpyxl.load_workbook(out, read_only=True).active)
    assert [row[column - 1] for row in rows] == [("=<&>", "s"), *((n, "n") for n in TRUTH)]


def test_hidden_sheets_and_totals_not_yet_worked_out_are_passed_over(run):
    with pd.ExcelWriter("in.xlsx", engine="openpyxl") as writer:
        FRAME.to_excel(writer, index=False)
        writer.book.active.append([None, None, 0, 0, 0])
        FRAME[:3].to_excel(writer, sheet_name="Lists")
        writer.book["Lists"].sheet_state = "hidden"
    assert run.facts("fit", "in.xlsx", *FIT)["inertia"] == pytest.approx(
        kf.TableKMeans(3).fit(FRAME).inertia_
    )


def test_text_that_looks_like_an_escape_is_escaped_in_a_sheet(run):
    write("in.csv", text(with_cell(FRAME, "town", "_x0041_\1")))
    run.output("fit", "in.csv", *FIT, "-o", "out.xlsx")
    assert b",_x0041_\1," in run.output("fit", "out.xlsx", *FIT)


def test_a_sheet_s_mixed_cells_lose_nothing_in_another_format(run):
    when = [datetime.datetime(2024, 1, 1, hour) for hour in range(6)]
    mixed, notes = [1.5, True, 2, 3, 4, 5], ["+A1", "-2*3", "-1e5", "+49 170-1", "-", "x"]
    frame = pd.DataFrame({"x": np.arange(6) / 7, "when": when, "mixed": mixed, "note": notes})
    frame.to_excel("in.xlsx", index=False, engine="openpyxl")
    run.output("fit", "in.xlsx", *FIT, "--columns", "x", "-o", "out.parquet")
    out = pyarrow.parquet.read_table("out.parquet").to_pydict()
    assert (out["when"], out["mixed"]) == (when, [*map(str, mixed)])
    out = pd.read_csv(io.BytesIO(run.output("fit", "in.xlsx", *FIT, "--columns", "x")))
    assert list(out.note) == ["'+A1", "'-2*3", *notes[2:]]


def test_a_date_that_a_sheet_cannot_show_is_written_as_text(run):
    FRAME.assign(born=datetime.date(1850, 1, 2)).to_parquet("in.parquet")
    run.output("fit", "in.parquet", *FIT, "-o", "out.xlsx")
    assert openpyxl.load_workbook("out.xlsx").active["F2"].value == "1850-01-02"
    assert "is for text and xlsx" in run.error("fit", "in.parquet", *FIT, "--skip-rows", 3)
