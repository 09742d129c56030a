import re
from pathlib import Path

import pytest


def test_the_samples_run_in_turn():
    pytest.importorskip("numba", reason="numba follows new versions of Python late")
    page = (Path(__file__).parents[1] / "docs" / "embedding.md").read_text(encoding="utf-8")
    names = {}
    for sample in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(sample, names)
    assert names["sizes"].sum() == pytest.approx(names["weights"].sum())
