"""Progress in a log, a terminal and a notebook."""

import io
import warnings
from contextlib import redirect_stdout

import pytest
from datasets import blobs

import kmeans_fast as kf

X, _ = blobs(300, 2, 4)


class Terminal(io.StringIO):
    def isatty(self):
        return True


class Notebook(io.StringIO):
    __module__ = "ipykernel.iostream"


def test_a_log_gets_a_line_for_each_k(capsys):
    kf.elbow(X, range(1, 5))
    assert capsys.readouterr().out == ""
    kf.elbow(X, range(1, 5), verbose=1)
    lines = capsys.readouterr().out.split("\n")[:-1]
    assert [line.partition(":")[0] for line in lines] == [
        f"k = {k} ({k} of 4)" for k in (1, 2, 3, 4)
    ]


@pytest.mark.parametrize("stream", [Terminal, Notebook])
@pytest.mark.parametrize(
    ("run", "last"),
    [
        (lambda: kf.elbow(X, range(1, 5), verbose=1), "k = 4"),
        (lambda: kf.KMeans(4, refine=None, verbose=1).fit(X), "Iteration"),
    ],
)
def test_a_screen_gets_one_line_that_is_redrawn(stream, run, last):
    with redirect_stdout(stream()) as screen:
        run()
    text = screen.getvalue()
    assert text.index("\n") == len(text) - 1
    assert text.rpartition("\r")[2].startswith(last)


def test_warnings_wait_for_the_end_of_the_line():
    with redirect_stdout(Terminal()) as screen, warnings.catch_warnings():
        warnings.simplefilter("always")
        warnings.showwarning = lambda *_: print("warning")
        kf.elbow(X, range(1, 5), verbose=1, max_iter=1, refine=None)
    line, *rest = screen.getvalue().rstrip().split("\n")
    assert "warning" not in line
    assert set(rest) == {"warning"}
