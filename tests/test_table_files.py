"""Files as people save them give the clean file's result, and come back as they were."""

import codecs
import csv
import datetime
import io
import json
import random
import re
from zipfile import ZipFile

import numpy as np
import openpyxl.chart
import pandas as pd
import pyarrow.parquet
import pytest
from customers import NUMERIC, Command, customers, write

import kmeans_fast as kf
from kmeans_fast.cli import _blocks, _delimited, _records
from kmeans_fast.tables import _preparation, _table

FRAME, TRUTH = customers()
INERTIA = kf.TableKMeans(3).fit(FRAME).inertia_
FIT = ("-k", 3, "--n-init", 2)


@pytest.fixture
def run(tmp_path, monkeypatch, capsysbinary):
    monkeypatch.chdir(tmp_path)
    return Command(capsysbinary)


def treat_as_large(monkeypatch):
    monkeypatch.setattr(_delimited, "SMALL_BYTES", 0)
    monkeypatch.setattr(_delimited, "TYPING_ROWS", 10)
    monkeypatch.setattr(_blocks, "BLOCK_BYTES", 700)
    monkeypatch.setattr(_table, "SAMPLE_SIZE", 20)


@pytest.fixture(params=["whole", "in blocks"])
def _either_reader(request, monkeypatch):
    if request.param == "in blocks":
        treat_as_large(monkeypatch)


both_readers = pytest.mark.usefixtures("_either_reader")


def text(frame, **options):
    return frame.to_csv(**{"index": False} | options)


def with_line(frame, line, place=50):
    lines = text(frame).splitlines(keepends=True)
    return "".join([*lines[:place], line, *lines[place:]])


def with_cell(frame, column, value, row=70):
    return frame.assign(**{column: frame[column].astype(object).mask(frame.index == row, value)})


def with_totals(frame):
    sums = ",".join(f"{frame[name].sum():.2f}" for name in NUMERIC)
    return text(frame) + f"Total,,{sums}{',' * ('cluster' in frame)}\n"


def with_note(content, frame, note):
    return f"{content}\n{note}{',' * 5 * ('cluster' in frame)}\n"


# Each writes a frame, so that the labelled frame gives the bytes to expect.
FORMS = {
    "semicolons": lambda frame: text(frame, sep=";"),
    "decimal commas": lambda frame: text(frame, sep=";", decimal=","),
    "quoted decimal commas": lambda frame: text(frame, decimal=","),
    "tabs": lambda frame: text(frame, sep="\t"),
    "BOM": lambda frame: text(frame).encode("utf-8-sig"),
    "UTF-16": lambda frame: text(frame, sep="\t", lineterminator="\r\n").encode("utf-16"),
    "Windows-1252": lambda frame: text(frame.rename(columns={"age": "âge €"})).encode("cp1252"),
    "undecodable": lambda frame: text(frame).encode().replace(b"Leeds", b"\x81\xff\x00"),
    "CRLF": lambda frame: text(frame, lineterminator="\r\n"),
    "CR": lambda frame: text(frame, lineterminator="\r"),
    "mixed ends": lambda frame: text(frame).replace("\n", "\r\n", 40),
    "no last end": lambda frame: text(frame).rstrip(),
    "blank lines": lambda frame: "\n" + with_line(frame, "\n  \n") + "\n\n",
    "blank row": lambda frame: with_line(frame, "," * (frame.shape[1] - 1) + "\n"),
    "title": lambda frame: "Customers, 2024\nRows,120\n\n" + text(frame),
    "sep line": lambda frame: "sep=;\n" + text(frame, sep=";"),
    "totals": with_totals,
    "totals and a note": lambda frame: with_note(with_totals(frame), frame, "Source: a survey"),
    "averages": lambda frame: text(frame) + f"Mean,,40,5000,4{',' * ('cluster' in frame)}\n",
    "psql": lambda frame: with_note(text(frame), frame, "(120 rows)"),
    "sqlcmd": lambda frame: with_line(
        frame, ",".join(["---"] * 5) + "," * ("cluster" in frame) + "\n", 1
    ),
    "stacked index": lambda frame: text(frame.set_axis(frame.index % 40), index=True),
    "R row numbers": lambda frame: text(
        frame.drop(columns="id").set_axis(frame.index + 1), sep="\t", index=True, index_label=False
    ),
    "kroner": lambda frame: text(frame.assign(income=frame.income.map("{} kr".format))),
    "minus signs": lambda frame: text(frame.assign(age=frame.age.map("\u2212{}".format))),
    "no header": lambda frame: text(frame, header=False),
    "pandas index": lambda frame: text(frame, index=True),
    "row names": lambda frame: text(frame.rename("r{}".format), index=True),
    "R row names": lambda frame: text(frame.rename("r{}".format), index=True, index_label=False),
    "same names": lambda frame: text(frame.rename(columns={"age": "x", "score": "x", "id": ""})),
    "quoted lines": lambda frame: text(frame.replace("Leeds", 'a\n"b",\r\n%s %')),
    "last quoted": lambda frame: text(
        frame[[*NUMERIC, "town", *frame.columns[5:]]].assign(town=frame.town + "\n1,2,3,x")
    ),
    "inch marks": lambda frame: text(frame).replace("Leeds", '5" nail'),
    "money": lambda frame: text(frame.assign(income=frame.income.map("${:,.2f}".format))),
    "late money": lambda frame: text(with_cell(frame, "income", f"${frame.income[70]:,}")),
}


@both_readers
@pytest.mark.parametrize("form", FORMS)
def test_a_form_gives_the_clean_result_and_passes_through(run, form):
    write("in.csv", FORMS[form](FRAME))
    write("expected.csv", FORMS[form](FRAME.assign(cluster=TRUTH)))
    facts = run.facts("fit", "in.csv", *FIT, "-o", "out.csv", "--save", "m.json")
    assert (facts["n_rows"], facts["inertia"]) == (len(FRAME), pytest.approx(INERTIA))
    with open("out.csv", "rb") as out, open("expected.csv", "rb") as expected:
        assert out.read() == expected.read() == run.output("predict", "m.json", "in.csv")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8-sig"])
def test_names_and_categories_do_not_depend_on_the_encoding(run, encoding):
    frame = FRAME.rename(columns={"age": "Größe €"})
    run.output("fit", write("a.csv", text(frame)), *FIT, "--categorical", "town", "--save", "m")
    facts = run.facts("predict", "m", write("b.csv", text(frame), encoding))
    assert facts["sizes"] == list(np.bincount(TRUTH))


@both_readers
def test_one_column_settles_the_decimal_mark_of_another(run):
    frame = FRAME.assign(income=FRAME.income.map("{:,.0f}".format).str.replace(",", "."))
    write("in.csv", text(frame, sep=";", decimal=","))
    income = run.facts("fit", "in.csv", *FIT, "-o", "out.parquet")["profile"][0]["income"]
    assert income == pytest.approx(FRAME.income[TRUTH == 0].round().mean())
    assert list(pd.read_parquet("out.parquet").income) == list(frame.income)


def late(usual, odd):
    """A column whose one odd cell is in neither the first rows nor the sample."""
    return [odd if row == 71 else usual.format(100 + row % 7 * 120) for row in range(len(FRAME))]


@pytest.mark.parametrize("separator", ",;")
@pytest.mark.parametrize(
    "columns",
    [
        {"x": late("{}", "007")},
        {"x": late("{}", " 007"), "y": late("{},5", "1")},
        {"x": late("{}", "1.000")},
        {"x": late("{}", "1.000"), "y": late("{}", "2,5")},
        {"x": late("{}", "1.234"), "y": late("{}", "2.5")},
        {"x": late("{}", "1.234"), "y": late("{}.5", "1"), "z": late("{}", "2,5")},
        {"x": late("{}", "1,234"), "y": late("{},5", "1"), "z": late("{}", "2.5")},
        {"x": late("{}.125", "635")},
        {"x": late("{}.125", "1.000")},
        {"x": late("{}.125", "1.125"), "y": late("{}", "2,5")},
        {"x": late("{}.5", "+nan")},
        {"x": late("{}", "+44"), "--categorical": None},
    ],
    ids=lambda columns: " ".join(cells[71] for cells in columns.values() if cells),
)
def test_a_late_cell_counts_as_it_would_at_the_top_of_a_small_file(
    run, monkeypatch, columns, separator
):
    def outcome(frame):
        options = ["--categorical", "x"] * ("--categorical" in columns)
        write("in.csv", text(frame, sep=separator))
        status, out, err = run(
            "fit", "in.csv", "-k", 1, "--separator", separator, "--json", *options
        )
        if status:
            return re.sub(r"(line|rows) \d+|'[\d.]+'", "", err)
        facts = json.loads(out)
        return (
            facts["skipped"],
            facts["n_left_out"],
            {name: round(x, 6) for name, x in facts["profile"][0].items()},
        )

    frame = FRAME[["age"]].assign(**{name: cells for name, cells in columns.items() if cells})
    expected = outcome(frame.iloc[[1, 71, 0, *range(2, 71), *range(72, len(frame))]])
    assert outcome(frame) == expected
    treat_as_large(monkeypatch)
    assert outcome(frame) == expected


def test_a_sample_does_not_decide_whether_the_last_row_is_data(run, monkeypatch):
    treat_as_large(monkeypatch)
    rare = pd.DataFrame({"kind": late("k{}", "mean"), "x": (FRAME.index % 14 == 1) * FRAME.age})
    sums, mean = (text(rare) + row for row in (f"all,{rare.x.sum()}\n", "mean,3\n"))
    assert run.facts("fit", write("in.csv", sums), *FIT)["n_rows"] == len(rare)
    assert run.facts("fit", write("in.csv", mean), *FIT)["n_rows"] == len(rare) + 1


def test_stray_bytes_do_not_garble_the_names(run):
    content = text(FRAME.rename(columns={"age": "Größe"})).encode().replace(b"Leeds", b"\xff\0;")
    assert run.facts("fit", write("in.csv", content), *FIT)["numeric"][0] == "Größe"


def test_the_first_accent_may_come_late(run, monkeypatch):
    monkeypatch.setattr(_records, "SAMPLE_BYTES", 500)
    write("in.csv", text(FRAME.sort_values("town", ascending=False)), "cp1252")
    assert "town=Köln" in run.facts("fit", "in.csv", *FIT, "--categorical", "town")["profile"][0]


def test_big_endian_text_stays_so(run):
    def save(frame):
        return codecs.BOM_UTF16_BE + text(frame).encode("utf-16-be")

    out = run.output("fit", write("in.csv", save(FRAME)), *FIT)
    assert out == save(FRAME.assign(cluster=TRUTH))


@both_readers
@pytest.mark.parametrize("blank", ["", "NA", "-nan", "n/a", "#N/A", " NULL", "NaN", "None"])
def test_a_row_with_a_gap_keeps_its_place_and_has_no_label(run, blank):
    frame = with_cell(FRAME, "age", blank)
    out = run.output("fit", write("in.csv", text(frame)), *FIT)
    assert out.decode() == text(with_cell(frame.assign(cluster=TRUTH), "cluster", ""))


@both_readers
def test_a_short_row_is_filled_so_that_the_label_is_last(run):
    out = run.output("fit", write("in.csv", with_line(FRAME, "0999,Leeds\n")), *FIT)
    assert out.decode() == with_line(FRAME.assign(cluster=TRUTH), "0999,Leeds,,,,\n")


@both_readers
@pytest.mark.parametrize(
    ("content", "words", "remedy"),
    [
        (text(with_cell(FRAME, "age", "n.k.")), "'age' has 'n.k.' at line 72", "--na-values n.k."),
        (text(with_cell(FRAME, "age", "n.k.", 0)), "'n.k.' at line 2", "--exclude age"),
        (text(with_cell(FRAME, "score", "inf")), "'inf' at line 72", "--na-values inf"),
        (with_line(FRAME, "1,Hull, UK,1,2,3\n"), "Line 51 has 6 cells", "--skip-rows 51"),
        (with_line(FRAME, ",,years,EUR,-\n", 1), "'years' at line 2", "--skip-rows 2"),
        (text(FRAME[NUMERIC].set_axis([2021, 2022, 2023], axis=1)), "Line 1 may", "--header-row 1"),
        (text(FRAME.income.map("{:,.0f}".format).to_frame()), "or thousands", "--decimal ."),
        (text(FRAME[NUMERIC].set_axis([400, 410, 420], axis=1)), "Line 1 may", "--header-row 1"),
        (text(with_cell(FRAME[["age"]], "age", "1.006")), "'1.006' at line 72", "--decimal ,"),
        (
            text(FRAME[["age", "income"]] / 1000, sep=";", float_format="%.3f").replace("0.0", ""),
            "or thousands",
            "--decimal ,",
        ),
        (text(FRAME[["score"]], sep=";", decimal=","), "Line 1 has fewer", "--separator ;"),
        (text(FRAME[["age"]]) + "Source: a survey\n", "at line 122", "--skip-rows 122"),
        (with_line(FRAME, '1,"Hull,1,2,3\n'), "Line 51 has a quote", None),
        (text(FRAME).encode("utf-16-le"), "not text", "--encoding utf-16-le"),
        (text(FRAME[:0]), "no rows", None),
        ("", "empty", None),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_a_doubtful_file_gets_a_message_and_its_remedy_works(run, content, words, remedy):
    message = run.error("fit", write("in.csv", content), *FIT)
    assert message.startswith("kmeans-fast: in.csv: ") and words in message
    if remedy:
        assert remedy.split()[0] in message
        assert run.facts("fit", "in.csv", *FIT, *remedy.split())["n_rows"] == len(FRAME)


@both_readers
@pytest.mark.parametrize("seed", range(8))
def test_cells_of_any_characters_pass_through(run, seed):
    draw = random.Random(seed)
    notes = ["".join(draw.choices(' ,;"\r\n%é\t', k=draw.choice([0, 0, 0, 6]))) for _ in TRUTH]
    frame = FRAME.copy()
    frame.insert(seed % 2 * 5, "note", [note and f"x{note}" for note in notes])
    out = run.output("fit", write("in.csv", text(frame, lineterminator="\r\n")), *FIT)
    assert out.decode() == text(frame.assign(cluster=TRUTH), lineterminator="\r\n")


@pytest.mark.parametrize("options", ["", "--metric cosine", "--trim 0.02", "--categorical town"])
def test_a_large_table_is_held_in_float32_and_gives_the_same(run, monkeypatch, options):
    fit = ("fit", write("in.csv", text(FRAME)), *FIT, *options.split(), "--save", "m.json")
    out, profile = run.output(*fit), run.facts(*fit)["profile"]
    monkeypatch.setattr(_preparation, "MOST_DOUBLES", 0)
    assert run.output(*fit) == out == run.output("predict", "m.json", "in.csv")
    assert run.facts(*fit)["profile"] == [pytest.approx(row) for row in profile]
    assert kf.load("m.json").cluster_centers_.dtype == np.float32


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
    assert run.facts("fit", "in.xlsx", *FIT)["inertia"] == pytest.approx(INERTIA)


def test_text_that_looks_like_an_escape_is_escaped_in_a_sheet(run):
    write("in.csv", text(with_cell(FRAME, "town", "_x0041_\1")))
    run.output("fit", "in.csv", *FIT, "-o", "out.xlsx")
    assert b",_x0041_\1," in run.output("fit", "out.xlsx", *FIT)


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


@both_readers
@pytest.mark.parametrize("separator", [",", "\t"])
def test_a_later_file_inherits_the_decimal_mark(run, separator):
    frame = FRAME.assign(income=FRAME.income.map("{:,.0f}".format).str.replace(",", "."))
    write("in.csv", text(frame, sep=";", decimal=","))
    fitted = run.facts("fit", "in.csv", *FIT, "--exclude", "score", "--save", "m.json")
    write("new.csv", text(frame[["age", "income"]], sep=separator))
    assert run.facts("predict", "m.json", "new.csv")["sizes"] == fitted["sizes"]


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


def test_large_unsigned_values_keep_their_digits(run):
    np.save("in.npy", X := np.uint64(2**63 + 1) + np.arange(9, dtype="u8")[:, None] ** 15)
    run.output("fit", "in.npy", *FIT, "--columns", "column 1", "-o", "out.npy")
    np.testing.assert_array_equal(np.load("out.npy")[:, :1], X, strict=True)
