"""A small generated customer table, and a way to run the command on files."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

from kmeans_fast.cli import main

NUMERIC = ["age", "income", "score"]
SIZES = [60, 40, 20]


def _generate():
    """Three plain groups, of `SIZES`, and each row's own."""
    rng = np.random.default_rng(0)
    truth = rng.permutation(np.repeat(range(3), SIZES))
    means = np.array([[25, 30_000, 8], [45, 90_000, 5], [65, 50_000, 2]])
    age, income, score = rng.normal(means[truth], (3, 4000, 0.3)).T
    frame = pd.DataFrame(
        {
            "id": [f"{number:04}" for number in range(1, len(truth) + 1)],
            "town": rng.choice(["Köln", "Leeds", "Porto"], len(truth)),
            "age": age.round().astype(int),
            "income": income.round(2),
            "score": score.round(1),
        }
    )
    return frame, truth


FRAME, TRUTH = _generate()
FIT = ("-k", 3, "--n-init", 2)


class Command:
    """Runs in this process, in the current folder."""

    def __init__(self, capture):
        self.capture = capture

    def __call__(self, *arguments):
        """The exit status, standard output as bytes, and standard error."""
        try:
            status = main([*map(str, arguments)])
        except SystemExit as stop:
            status = stop.code
        out, err = self.capture.readouterr()
        return status, out, err.decode()

    def output(self, *arguments):
        status, out, err = self(*arguments)
        assert status == 0, err
        return out

    def facts(self, *arguments):
        return json.loads(self.output(*arguments, "--json"))

    def error(self, *arguments):
        status, out, err = self(*arguments)
        assert status in (1, 2) and not out and len(err.splitlines()) == 1, err
        return err


def write(name, text, encoding="utf-8"):
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode(encoding))
    return name


def text(frame, **options):
    return frame.to_csv(**{"index": False} | options)


def with_cell(frame, column, value, row=70):
    return frame.assign(**{column: frame[column].astype(object).mask(frame.index == row, value)})
