import re
from pathlib import Path


def test_the_sample_runs_and_finds_its_three_groups():
    readme = (Path(__file__).parents[1] / "README.md").read_text(encoding="utf-8")
    names = {}
    exec(re.search(r"```python\n(.*?)```", readme, re.DOTALL)[1], names)
    assert names["sweep"].best_k == 3
