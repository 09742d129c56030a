"""Group viewers by taste, and recommend what their group likes. It needs pandas and SciPy.

The ratings are simulated. To use your own, pass a CSV file with a header whose first three columns
are the viewer, the title and the rating.
"""

import argparse

import numpy as np
import pandas as pd
from scipy import sparse

import kmeans_fast as kf

GENRES = ["comedy", "crime", "documentary", "horror", "romance", "western"]
COLUMNS = ["viewer", "title", "rating"]
DOUBT = 5  # a mean is pulled towards no opinion, as if by this many ratings


def simulated_ratings(n_viewers: int = 3000, n_titles: int = 600) -> pd.DataFrame:
    """Viewer v likes genre v % 6 and dislikes the next, and rates about 40 titles from 1 to 5."""
    rng = np.random.default_rng(0)
    viewer, title = np.nonzero(rng.random((n_viewers, n_titles)) < 40 / n_titles)
    taste = np.array([1.5, -1.5, 0, 0, 0, 0])[(title - viewer) % len(GENRES)]
    generosity, merit = rng.normal(3, 0.4, n_viewers), rng.normal(0, 0.3, n_titles)
    stars = rng.normal(generosity[viewer] + merit[title] + taste, 0.5).round().clip(1, 5)
    names = np.array([f"{GENRES[number % len(GENRES)]} {number}" for number in range(n_titles)])
    return pd.DataFrame({"viewer": viewer, "title": names[title], "rating": stars})


def read_ratings(path: str) -> pd.DataFrame:
    table = pd.read_csv(path, dtype=str, keep_default_na=False)
    if table.shape[1] < len(COLUMNS):
        raise ValueError("Give three columns, with commas between: viewer, title and rating.")
    ratings = table.iloc[:, :3].set_axis(COLUMNS, axis=1)
    ratings = ratings.assign(rating=pd.to_numeric(ratings["rating"])).dropna()
    return ratings.drop_duplicates(["viewer", "title"], keep="last")


class Groups:
    """Each viewer's group, and how far above their own mean each group rates each title."""

    def __init__(self, ratings: pd.DataFrame, k: int) -> None:
        rows, self.viewers = pd.factorize(ratings["viewer"])
        columns, self.titles = pd.factorize(ratings["title"])
        self.means = np.bincount(rows, ratings["rating"]) / np.bincount(rows)
        # Less the viewer's mean, so that a missing rating stands for no opinion, not a bad one.
        opinions = sparse.csr_array((ratings["rating"] - self.means[rows], (rows, columns)))
        self.seen = sparse.csr_array((np.ones(len(rows)), (rows, columns)))
        # By cosine, so that those who rate much and those who rate little can share a group.
        model = kf.KMeans(k, metric="cosine", n_init=5, random_state=0)
        self.labels = model.fit_predict(opinions)
        members = np.eye(k)[self.labels].T
        self.liking = (members @ opinions) / (members @ self.seen + DOUBT)

    def recommend(self, viewer: object, count: int = 5) -> list[str]:
        row = self.viewers.get_loc(viewer)
        order = np.argsort(-self.liking[self.labels[row]])
        return list(self.titles[order[~np.isin(order, self.seen[[row]].indices)][:count]])

    def error(self, ratings: pd.DataFrame) -> float:
        """The RMS error of the predicted ratings, where the viewer and the title are known."""
        rows = self.viewers.get_indexer(ratings["viewer"])
        columns = self.titles.get_indexer(ratings["title"])
        errors = self.means[rows] + self.liking[self.labels[rows], columns] - ratings["rating"]
        return float((errors[(rows >= 0) & (columns >= 0)] ** 2).mean() ** 0.5)


def held_out_error(ratings: pd.DataFrame, k: int) -> float:
    is_held = np.random.default_rng(0).random(len(ratings)) < 0.1
    return Groups(ratings[~is_held], k).error(ratings[is_held])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", nargs="?", help="your CSV file")
    parser.add_argument("-k", type=int, default=len(GENRES), help="the number of groups")
    options = parser.parse_args()
    try:
        ratings = read_ratings(options.path) if options.path else simulated_ratings()
        groups = Groups(ratings, options.k)
        grouped, alone = held_out_error(ratings, options.k), held_out_error(ratings, 1)
    except (OSError, ValueError) as error:
        parser.error(f"{options.path}: {error}")
    for label, liking in enumerate(groups.liking):
        favourites = ", ".join(groups.titles[np.argsort(-liking)[:4]])
        print(f"{np.count_nonzero(groups.labels == label)} viewers like {favourites}")
    for viewer in groups.viewers[:3]:
        print(f"For viewer {viewer}: {', '.join(groups.recommend(viewer))}")
    print(f"RMS error on held-out ratings: {grouped:.2f} with groups, {alone:.2f} without")


if __name__ == "__main__":
    main()
