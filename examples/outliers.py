"""Rank the rows of a table from most to least unusual. It needs pandas and scikit-learn.

The table is Breast Cancer Wisconsin (Diagnostic), by Wolberg, Mangasarian, Street and Street, as
scikit-learn ships it: its 357 benign samples, with the first 10 malignant ones hidden among them.
To use your own, pass a CSV file with a header.
"""

import argparse

import pandas as pd
from sklearn.datasets import load_breast_cancer

import kmeans_fast as kf

N_MALIGNANT = 10


def biopsies() -> pd.DataFrame:
    """The diagnosis is text, so it is shown but not used."""
    data = load_breast_cancer(as_frame=True)
    table = data.data.assign(diagnosis=data.target_names[data.target])
    is_benign = table["diagnosis"] == "benign"
    return table[is_benign | ((~is_benign).cumsum() <= N_MALIGNANT)]


def rank(table: pd.DataFrame, k: int, trim: float) -> pd.DataFrame:
    """The table's text, with each row's score and oddest column, from the highest score down."""
    numbers = table.select_dtypes("number")
    if numbers.empty:
        raise ValueError("No column holds only numbers. Give rows with commas between the values.")
    # By the mean deviation, which outliers inflate far less than the standard deviation.
    offsets = numbers - numbers.median()
    X = offsets / offsets.abs().mean().replace(0, 1)

    # Trimming keeps the outliers from dragging the centres, or winning one of their own.
    model = kf.KMeans(k, trim=trim, random_state=0).fit(X)
    nearest = model.cluster_centers_[model.transform(X).argmin(axis=1)]
    findings = {"score": model.outlier_scores(X), "oddest": (X - nearest).abs().idxmax(axis=1)}
    ranked = pd.DataFrame(findings).sort_values("score", ascending=False)
    return pd.concat([ranked, table.drop(columns=numbers.columns).loc[ranked.index]], axis=1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", nargs="?", help="your CSV file; its columns of numbers are used")
    parser.add_argument("-k", type=int, default=3, help="the number of ordinary kinds of row")
    parser.add_argument("--trim", type=float, default=0.05, help="the most that may be outliers")
    parser.add_argument("--ignore", nargs="+", default=[], metavar="COLUMN", help="such as an ID")
    options = parser.parse_args()
    try:
        table = pd.read_csv(options.path) if options.path else biopsies()
        table = table.astype(dict.fromkeys(options.ignore, str))
        ranked = rank(table, options.k, options.trim)
    except (OSError, KeyError, ValueError) as error:
        parser.error(f"{options.path}: {error}")
    print(f"The most unusual of {len(table)} rows, counted from 0. Columns of text are not used.")
    print(ranked.head(10).to_string(float_format="{:.2f}".format))


if __name__ == "__main__":
    main()
