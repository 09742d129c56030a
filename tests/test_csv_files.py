"""CSV files as people save them give the clean file's result, and come back as they were."""

import codecs
import json
import random
import re

import numpy as np
import pandas as pd
import pytest
from customers import FIT, FRAME, NUMERIC, TRUTH, text, with_cell, write

import kmeans_fast as kf
from kmeans_fast.cli import _blocks, _delimited, _records
from kmeans_fast.tables import _table

INERTIA = kf.TableKMeans(3).fit(FRAME).inertia_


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


def with_line(frame, line, place=50):
    lines = text(frame).splitlines(keepends=True)
    return "".join([*lines[:place], line, *lines[place:]])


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
        {"x": late("{}.125", "2.5"), "y": late("{}", "1.234")},
        {"x": ["1.5", *late("{}", "007")[1:]]},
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


@both_readers
@pytest.mark.parametrize("separator", [",", "\t"])
def test_a_later_file_inherits_the_decimal_mark(run, separator):
    frame = FRAME.assign(income=FRAME.income.map("{:,.0f}".format).str.replace(",", "."))
    write("in.csv", text(frame, sep=";", decimal=","))
    fitted = run.facts("fit", "in.csv", *FIT, "--exclude", "score", "--save", "m.json")
    write("new.csv", text(frame[["age", "income"]], sep=separator))
    assert run.facts("predict", "m.json", "new.csv")["sizes"] == fitted["sizes"]
