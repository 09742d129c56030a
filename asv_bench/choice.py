"""How often best_k, and each classic criterion, names the true number of clusters.

Each data set is swept from 1 to twice its true k and to three times, or to 10 and 15 if it has
no clusters. An answer counts only if it is right in both sweeps; on noise, None and 1 are right.
"""

import argparse
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

import kmeans_fast as kf

from . import markdown
from .benchmarks.synthetic import Array
from .quality import LABELLED_SETS

Case = tuple[Array, int]
Family = Callable[[np.random.Generator, int], Case]
_WIDTHS = (1, 2, 3, 5, 10, 20, 50, 100)


def _mixture(
    rng: np.random.Generator,
    d: int,
    gap: float = 6,
    rows_each: int = 200,
    unequal: bool = False,
    line: bool = False,
    far: bool = False,
    stretch: float = 1,
) -> Case:
    """2 to 10 Gaussians of unit spread, of which the closest two are `gap` apart."""

    def least_gap(means: Array) -> float:
        return float(np.linalg.norm(means[:, None] - means, axis=2)[np.triu_indices(k, 1)].min())

    k = int(rng.integers(3 if far else 2, 11))
    means = max(rng.normal(size=(20, k, d)), key=least_gap)
    if line:
        means = np.outer(range(k), means[0])
    means *= gap / least_gap(means)
    means[0] += 1e4 * far
    shares = rng.dirichlet([3] * k) if unequal else np.full(k, 1 / k)
    groups = rng.choice(k, k * rows_each, p=shares)
    spreads = rng.uniform(0.5, 1.5, k) if unequal else np.ones(k)
    noise = spreads[groups, None] * rng.normal(size=(len(groups), d))
    noise[:, 0] *= stretch
    return means[groups] + noise, k


def _noise(draw: str, *parameters: int) -> Family:
    def family(rng: np.random.Generator, d: int) -> Case:
        return getattr(rng, draw)(*parameters, size=(rng.choice([50, 300, 3000]), d)), 1

    return family


_FAMILIES: dict[str, Family] = {
    "6 sigma apart": _mixture,
    "unequal sizes and spreads, 8 sigma": partial(_mixture, gap=8, unequal=True),
    "in a line": partial(_mixture, line=True),
    "one far group": partial(_mixture, far=True),
    "4 sigma apart": partial(_mixture, gap=4),
    "3 sigma apart": partial(_mixture, gap=3),
    "20 rows a cluster": partial(_mixture, rows_each=20),
    "stretched fourfold": partial(_mixture, stretch=4),
    "uniform noise": _noise("random"),
    "one Gaussian": _noise("normal"),
    "log-normal noise": _noise("lognormal"),
    "ratings from 1 to 5": _noise("integers", 1, 6),
}


def _row(name: str, cases: Iterable[Case]) -> dict[str, str]:
    right: Counter[str] = Counter()
    n_cases = 0
    for seed, (X, k) in enumerate(cases):
        ends = (10, 15) if k == 1 else (2 * k, 3 * k)
        sweeps = [kf.elbow(X, range(1, end + 1), random_state=seed) for end in ends]
        short, long = ({"best_k": sweep.best_k, **sweep.picks} for sweep in sweeps)
        right.update({rule: int((short[rule] or 1) == (long[rule] or 1) == k) for rule in short})
        n_cases += 1
    return {"Data": name, "Cases": str(n_cases)} | {rule: str(n) for rule, n in right.items()}


def _rows(folder: Path | None, n_seeds: int) -> Iterator[dict[str, str]]:
    if folder:
        for name in LABELLED_SETS:
            data = np.load(folder / f"{name}.npz")
            yield _row(name, [(data["X"], len(np.unique(data["y"])))] * n_seeds)
        return
    for name, family in _FAMILIES.items():
        rng = np.random.default_rng(0)
        yield _row(name, (family(rng, d) for _ in range(n_seeds) for d in _WIDTHS))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m asv_bench.choice", description=__doc__)
    parser.add_argument(
        "--data",
        type=Path,
        metavar="DIR",
        help=f"use these labelled sets, as .npz files of X and y: {', '.join(LABELLED_SETS)}",
    )
    parser.add_argument("--seeds", type=int, default=5, metavar="N")
    options = parser.parse_args()
    rows = list(_rows(options.data, options.seeds))
    print(markdown.table(list(rows[0]), rows))


if __name__ == "__main__":
    main()
