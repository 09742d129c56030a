"""Choose k and cluster a generated array, then do the same for a customer file by the command."""

import io
import shlex
import sys
import time
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np

import kmeans_fast as kf
from kmeans_fast import cli

N_ROWS, N_FEATURES, N_GROUPS = 200_000, 16, 6
FOLDER = Path("build/demo")
# Each kind of customer's age, income and visits a year.
KINDS = [(24, 28_000, 40), (38, 95_000, 36), (45, 60_000, 9), (68, 34_000, 14)]


def cluster_an_array(rng: np.random.Generator) -> None:
    means = rng.normal(scale=3, size=(N_GROUPS, N_FEATURES))
    X = means[rng.integers(N_GROUPS, size=N_ROWS)] + rng.normal(size=(N_ROWS, N_FEATURES))
    print(f"\n{N_ROWS:,} rows of {N_FEATURES} features, drawn from {N_GROUPS} groups")

    start = time.perf_counter()
    sweep = kf.elbow(X, range(1, 11), random_state=0)
    print(f"\nElbow sweep, in {time.perf_counter() - start:.2f} s")
    print(sweep)
    if sweep.best_k is None:
        return

    start = time.perf_counter()
    model = kf.KMeans(sweep.best_k, random_state=0).fit(X)
    print(f"\nFit with {sweep.best_k} clusters, in {time.perf_counter() - start:.3f} s")
    print(f"Iterations:          {model.n_iter_}")
    print(f"Cluster sizes:       {model.cluster_sizes_.tolist()}")
    print(f"Variance explained:  {1 - model.inertia_ / model.total_ss_:.1%}")


def segment_customers(rng: np.random.Generator) -> None:
    kinds = rng.choice(KINDS, 2000, p=[0.4, 0.1, 0.3, 0.2])
    lines = ["customer_id,town,age,income,visits"]
    for number, (age, income, visits) in enumerate(rng.normal(kinds, (2.5, 5000, 2.5)), 1):
        town, shown = rng.choice(["Leeds", "Porto"]), f"{income:.0f}" if number % 250 else ""
        lines.append(f"{number:05},{town},{age:.0f},{shown},{visits:.0f}")
    FOLDER.mkdir(parents=True, exist_ok=True)
    (FOLDER / "customers.csv").write_text("\n".join(lines) + "\n")
    run("elbow", FOLDER / "customers.csv", "--plot", FOLDER / "elbow.png")
    run("fit", FOLDER / "customers.csv", "-o", FOLDER / "labelled.csv")
    print(f"\nThe elbow picture is {FOLDER / 'elbow.png'}")


def run(*arguments: object) -> None:
    words = [*map(str, arguments)]
    print(f"\n$ kmeans-fast {shlex.join(words)}", flush=True)
    with redirect_stdout(io.StringIO()):  # the report is on standard error
        if status := cli.main(words):
            sys.exit(status)


def main() -> None:
    kf.show_config()
    cluster_an_array(np.random.default_rng(0))
    segment_customers(np.random.default_rng(0))


if __name__ == "__main__":
    main()
