"""The command: its three uses, its streams, and the care that it takes of files."""

import io
import os
import pty
import re
import runpy
import subprocess
import sys
import termios
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from child import PACKAGE, run_python
from customers import FIT, FRAME, NUMERIC, SIZES, TRUTH, text, write

import kmeans_fast as kf
from kmeans_fast.cli import _commands
from kmeans_fast.tables import _preparation

TEXT = text(FRAME)
LABELLED = text(FRAME.assign(cluster=TRUTH)).encode()


@pytest.fixture
def run(run):
    write("in.csv", TEXT)
    return run


def test_elbow_then_fit_then_predict(run):
    status, out, err = run("elbow", "in.csv", "--plot", "elbow.png")
    assert status == 0 and "best_k = 3" in err
    sweep = pd.read_csv(io.BytesIO(out))
    assert list(sweep.wcss) == pytest.approx(kf.TableKMeans().elbow(FRAME).wcss)
    status, out, err = run("fit", "in.csv", "-o", "out.csv", "--save", "m.json", "--plot", "c.svg")
    assert (status, out) == (0, b"") and "chose k = 3" in err and "--categorical town" in err
    assert Path("elbow.png").read_bytes().startswith(b"\x89PNG") and Path("c.svg").stat().st_size
    assert Path("out.csv").read_bytes() == run.output("predict", "m.json", "in.csv") == LABELLED
    np.testing.assert_array_equal(kf.load("m.json").predict(FRAME), TRUTH)


def test_json_is_the_report_for_programs(run):
    write("in.csv", TEXT + "0121,Leeds,,1,1\n")
    facts = run.facts("fit", "in.csv", "-k", 3)
    assert (facts["sizes"], facts["numeric"], facts["left_out"]) == (SIZES, NUMERIC, [122])
    assert facts["profile"][1]["income"] == pytest.approx(FRAME.income[TRUTH == 1].mean())
    assert run.facts("elbow", "in.csv", "--max-k", 5, "--gap")["sweep"]["picks"]["gap"] == 3


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("--columns age,income --scale none", {"columns": ["age", "income"], "scale": None}),
        ("--exclude age --categorical town", {"exclude": "age", "categorical": "town"}),
        (
            "--weight score --na-values 25 --missing median",
            {"weight": "score", "na_values": 25, "missing": "median"},
        ),
        ("--metric manhattan --trim 0.1", {"metric": "manhattan", "trim": 0.1}),
        (
            "--init forgy --n-init 1 --seed 7 --refine none",
            {"init": "forgy", "n_init": 1, "random_state": 7, "refine": None},
        ),
    ],
)
def test_flags_are_the_library_s_options(run, flags, options):
    out = run.output("fit", "in.csv", "-k", 6, "--save", "m.json", *flags.split())
    assert list(pd.read_csv(io.BytesIO(out)).cluster) == list(
        kf.TableKMeans(6, **options).fit(FRAME).labels_
    )
    assert run.output("predict", "m.json", "in.csv") == out


def test_noise_has_no_k(run):
    np.save("noise.npy", np.random.default_rng(0).random((500, 3)))
    assert "Give -k" in run.error("fit", "noise.npy")


def test_earlier_labels_are_kept_and_not_clustered(run):
    out = run.output("fit", write("again.csv", LABELLED), "-k", 3)
    assert out == text(FRAME.assign(cluster=TRUTH, cluster_2=TRUTH)).encode()
    assert run.facts("fit", "again.csv", "-k", 3)["skipped"]["cluster"] == "label"
    out = run.output("fit", "in.csv", "-k", 3, "--label-name", "a,b")
    assert out.startswith(b'id,town,age,income,score,"a,b"\n')


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("fit none.csv", "none.csv: No such file"),
        ("fit in.csv -k 3 -o none/out.csv", "none/out.csv: No such file"),
        ("fit in.csv -k 500", "in.csv: -k is 500, but the table has only 120"),
        ("fit in.csv -k 0", "'0' is not a whole number"),
        ("fit in.csv -k 3 --seed -1", "--seed is -1"),
        ("fit in.csv --columns agee", "in.csv: There is no column 'agee'"),
        ("fit in.csv --label-name age", "column 'age' already"),
        ("fit in.csv --plot out.txt", "out.txt: A picture's name"),
        ("fit in.csv -o out.xls", "out.xls: .xls is not supported"),
        ("fit in.csv -o out.npy", "out.npy: Only an array"),
        ("fit in.csv -o a --save ./a", "Two outputs"),
        ("predict in.csv in.csv", "in.csv is damaged"),
    ],
)
def test_an_error_is_one_line(run, arguments, words):
    assert words in run.error(*arguments.split())
    assert os.listdir() == ["in.csv"]


@pytest.mark.parametrize("flag", ["-o", "--save"])
@pytest.mark.parametrize("link", [os.symlink, os.link, None])
def test_the_input_is_never_overwritten(run, flag, link):
    if link:
        link("in.csv", "link.csv")
    target = "link.csv" if link else "./in.csv"
    assert "never overwritten" in run.error("fit", "in.csv", "-k", 3, flag, target)
    assert Path("in.csv").read_bytes() == TEXT.encode()


@pytest.mark.parametrize("failure", [OSError(28, "No space left"), KeyboardInterrupt()])
def test_a_failed_run_leaves_every_file_whole(run, monkeypatch, failure):
    def write_half(source, path, out, *rest):
        out.write(b"half")
        raise failure

    monkeypatch.setattr(_commands, "write_table", write_half)
    old = [write(name, "old") for name in ("m.json", "out.csv")]
    status, _, err = run("fit", "in.csv", "-k", 3, "--save", old[0], "-o", old[1])
    assert status and len(err.splitlines()) == 1
    assert [Path(name).read_text() for name in old] == ["old", "old"] and len(os.listdir()) == 3


def test_names_stay_plain_text(run):
    write("in.csv", TEXT.replace("age,income", "\x1b[2Jage,$\\frac{$"))
    status, _, err = run("fit", "in.csv", "-k", 3, "--exclude", "score", "--plot", "c.png")
    assert status == 0 and "\x1b" not in err and "\\x1b[2Jage" in err


def start(*arguments, code=None, **streams):
    command = ["-c", code] if code else ["-m", "kmeans_fast"]
    environment = os.environ | {"PYTHONPATH": str(PACKAGE.parent)}
    return subprocess.Popen([sys.executable, *command, *arguments], env=environment, **streams)


def test_it_works_in_a_pipeline(run):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with start("fit", "-", "-k", "3", "-q", **pipes) as process:
        assert process.communicate(TEXT.encode()) == (LABELLED, b"")
    with start("fit", "in.csv", "-k", "3", **pipes) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)
    with open("in.csv", "ab") as file, start("fit", "in.csv", stdout=file, stderr=-1) as process:
        assert b"Standard output leads to an input" in process.stderr.read()


def test_a_terminal_shows_progress(run):
    code = "from kmeans_fast import cli; cli._console.PROGRESS_DELAY = 0; cli.main()"
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    with start("fit", "in.csv", "-k", "3", code=code, stdout=-1, stderr=terminal) as process:
        assert process.stdout.read() == LABELLED
    shown = os.read(screen, 1 << 16)
    os.close(screen), os.close(terminal)
    assert b"0% |" in shown and b"Rows: 120 of 120" in shown


def test_a_small_file_loads_no_large_library_and_a_missing_one_is_named(run):
    code = """
        import sys
        sys.modules.update(dict.fromkeys(["pandas", "polars", "pyarrow", "matplotlib"]))
        from kmeans_fast.cli import main
        print(main(["fit", sys.argv[1], "-k", "3", "-qo", "/dev/null"]), main(["fit", "a.parquet"]))
    """
    result = run_python(code, Path("in.csv").resolve())
    assert result.stdout == "0 1\n" and "pip install 'kmeans_fast[tables]'" in result.stderr


def test_the_guide_s_commands_and_code_run(run):
    root = Path(__file__).parents[1]
    guide = (root / "docs" / "segments.md").read_text(encoding="utf-8")
    runpy.run_path(str(root / "examples" / "demo.py"))["segment_customers"](
        np.random.default_rng(0)
    )
    names = {}
    exec(re.search(r"```python\n(.*?)```", guide, re.DOTALL)[1], names)
    assert list(names["scored"]) == list(names["customers"].segment)
    os.chdir("build/demo")
    commands = re.findall(r"^kmeans-fast ([^#\n]*)", guide, re.MULTILINE)
    reports = [run(*command.split())[2] for command in commands]
    assert re.search(r"```\n(Rows: .*?)```", guide, re.DOTALL)[1] in reports[1]
    assert Path("scored.csv").read_bytes() == Path("labelled.csv").read_bytes()


@pytest.mark.parametrize("options", ["", "--metric cosine", "--trim 0.02", "--categorical town"])
def test_a_large_table_is_held_in_float32_and_gives_the_same(run, monkeypatch, options):
    fit = ("fit", "in.csv", *FIT, *options.split(), "--save", "m.json")
    out, profile = run.output(*fit), run.facts(*fit)["profile"]
    monkeypatch.setattr(_preparation, "MOST_DOUBLES", 0)
    assert run.output(*fit) == out == run.output("predict", "m.json", "in.csv")
    assert run.facts(*fit)["profile"] == [pytest.approx(row) for row in profile]
    assert kf.load("m.json").cluster_centers_.dtype == np.float32
