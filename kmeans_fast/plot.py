"""Pictures of sweeps, clusters and steps. They need matplotlib.

Each function draws on `ax`, or on a new figure, and returns what it drew on.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kmeans_fast._projection import Plane
from kmeans_fast._silhouette import silhouette_samples
from kmeans_fast._sweep.criteria import LOWER_IS_BETTER
from kmeans_fast._types import Indices, Labels, Matrix, Metric, Vector
from kmeans_fast._validation import (
    check_count,
    check_finite,
    check_matrix,
    check_names,
    check_width,
    column_names,
    number_labels,
)

try:
    from matplotlib import colormaps, pyplot
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.patches import Patch
    from matplotlib.ticker import MaxNLocator
except ModuleNotFoundError as error:
    if str(error.name).partition(".")[0] != "matplotlib":
        raise
    raise ImportError(
        "kmeans_fast.plot needs matplotlib. Install it with: pip install 'kmeans_fast[plot]'"
    ) from None

if TYPE_CHECKING:
    from kmeans_fast import Sweep, Trace
    from kmeans_fast._model import Model

__all__ = ["clusters", "criteria", "elbow", "profile", "silhouettes", "steps"]

# Users' names may hold dollar signs, which matplotlib would read as formulas.
_PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}
_BADGE = {"boxstyle": "round,pad=0.15", "facecolor": "white", "linewidth": 0, "alpha": 0.85}
_TITLES = {
    "elbow": "elbow",
    "calinski_harabasz": "Calinski-Harabasz",
    "bic": "BIC",
    "davies_bouldin": "Davies-Bouldin",
    "silhouette": "silhouette",
    "gap": "gap",
}
_MOST_POINTS, _LEAST_PER_CLUSTER, _MOST_NAMED = 20_000, 20, 30
_MOST_IN_LEGEND = 18  # colours repeat after so many


def elbow(sweep: Sweep, *, ax: Axes | None = None) -> Axes:
    """The WCSS curve, with `best_k` and each criterion's pick."""
    ax = _over_k(sweep, ax, "WCSS")
    ax.plot(sweep.ks, sweep.wcss, ".-", color="black")
    # Rings of growing size, so that picks of the same k all show.
    for place, (name, k) in enumerate(sweep.picks.items()):
        if k is not None:
            style: dict[str, Any] = {"color": f"C{place}", "ms": 7 + 3 * place, "mfc": "none"}
            ax.plot(k, sweep.wcss[sweep.ks == k], "o", label=f"{_TITLES[name]}: {k}", **style)
    ax.set_ylim(bottom=0)
    if any(sweep.picks.values()):
        ax.legend(fontsize="small", labelspacing=1, loc="upper right")
    return ax


def criteria(sweep: Sweep, *, ax: Axes | None = None) -> Axes:
    """Each criterion's scores, scaled from its worst at 0 to its best at 1, with its pick."""
    ax = _over_k(sweep, ax, "score, from worst to best")
    for place, (name, scores) in enumerate(sweep.scores.items()):
        signed = -scores if name in LOWER_IS_BETTER else scores
        if len(finite := signed[np.isfinite(signed)]):
            scaled = np.clip((signed - finite.min()) / (np.ptp(finite) or 1), 0, 1)
            picked = np.flatnonzero(sweep.ks == sweep.picks[name]).tolist()
            ax.plot(sweep.ks, scaled, f"o-C{place}", markevery=picked, label=_TITLES[name])
    if any(sweep.picks.values()):
        ax.legend(fontsize="small", loc="upper left", bbox_to_anchor=(1, 1))
    return ax


def clusters(
    X: ArrayLike,
    labels: ArrayLike,
    centers: ArrayLike | None = None,
    *,
    feature_names: Iterable[object] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Rows coloured by cluster, on the first two principal axes if there are more features.

    Above 20,000 rows a sample is drawn, in which every cluster appears.
    Negative labels are grey, and labels other than integers get a legend.
    """
    rows = _finite_matrix(X, "X")
    names = check_names(column_names(X) if feature_names is None else feature_names, rows.shape[1])
    kinds, numbers = number_labels(labels, len(rows))
    if centers is not None:
        centers = _finite_matrix(centers, "centers")
        check_width(rows, centers, "centers")
    plane, shown = Plane(rows), _some_rows(numbers, _MOST_POINTS)
    ax, shades = _axes(ax), _shades(kinds)
    _scatter(ax, plane.place(rows[shown], jitter=True), shades[numbers[shown]])
    if shades is not kinds and len(kinds) <= _MOST_IN_LEGEND:
        keys = [Patch(color=tuple(color)) for color in _colors(shades)]
        legend = ax.legend(
            keys, map(str, kinds), fontsize="small", loc="upper left", bbox_to_anchor=(1, 1)
        )
        pyplot.setp(legend.get_texts(), **_PLAIN)
    if centers is not None:
        points = plane.place(centers)
        _mark(ax, points)
        for number, (x, y) in enumerate(points if len(points) <= _MOST_NAMED else []):
            ax.annotate(str(number), (x, y), (7, 7), textcoords="offset points", bbox=_BADGE)
    across, up = plane.titles(names)
    ax.set_xlabel(across, **_PLAIN)
    ax.set_ylabel(up, **_PLAIN)
    if rows.shape[1] == 1:
        ax.set_yticks([])
    _note_sample(ax, len(shown), len(rows))
    return ax


def silhouettes(
    X: ArrayLike,
    labels: ArrayLike,
    *,
    sample_size: int = 5000,
    metric: Metric = "euclidean",
    ax: Axes | None = None,
) -> Axes:
    """Each cluster's silhouettes in order, and their mean. Large X is sampled."""
    rows = _finite_matrix(X, "X")
    kinds, numbers = number_labels(labels, len(rows))
    size = check_count(sample_size, "sample_size", least=3)
    shown = np.random.default_rng(0).choice(len(rows), min(size, len(rows)), replace=False)
    numbers = numbers[shown]
    values = silhouette_samples(rows[shown], numbers, metric=metric)
    ax, top, ticks, shades = _axes(ax), 0.0, {}, _shades(kinds)
    for number in np.unique(numbers):
        own = np.sort(values[numbers == number])[::-1]
        edges = top + np.arange(len(own) + 1)
        ax.stairs(own, edges, orientation="horizontal", fill=True, color=_colors(shades[number]))
        ticks[edges.mean()], top = str(kinds[number]), edges[-1] + len(shown) / 100
    step = 1 + len(ticks) // _MOST_NAMED
    ax.set_yticks([*ticks][::step], [*ticks.values()][::step], **_PLAIN)
    ax.axvline(values.mean(), color="black", linestyle="--", linewidth=1)
    ax.set(xlim=(min(values.min(), 0) - 0.05, 1), ylim=(top, 0), xlabel="silhouette")
    ax.set(ylabel="cluster", title=f"Mean silhouette {values.mean():.2f}")
    _note_sample(ax, len(shown), len(rows))
    return ax


def profile(
    model: Model, *, feature_names: Iterable[object] | None = None, ax: Axes | None = None
) -> Axes:
    """A table of the centres: red where a feature is above its mean, and blue where below.

    Those of a `TableKMeans` are in its columns' own units.
    """
    model._check_fitted()
    centers = model.cluster_centers_.astype(np.float64)
    if hasattr(model, "_centers_in_units"):
        centers = model._centers_in_units()
    k, d = centers.shape
    fitted_names = getattr(model, "feature_names_in_", None)
    names = check_names(fitted_names if feature_names is None else feature_names, d)
    offsets = centers - np.average(centers, axis=0, weights=model.cluster_sizes_)
    reach = np.abs(offsets).max(axis=0)
    ax = _axes(ax)
    # The limits leave out the darkest colours, on which text could not be read.
    shades = offsets / np.where(reach > 0, reach, 1)
    ax.imshow(shades, cmap="RdBu_r", vmin=-1.7, vmax=1.7, aspect="auto")
    for (cluster, feature), value in np.ndenumerate(centers if k <= 20 and d <= 12 else []):
        text = f"{value:,.0f}" if 1000 <= abs(value) < 1e7 else f"{value:.3g}"
        ax.text(feature, cluster, text, ha="center", va="center", fontsize="small")
    across, down = (range(0, count, 1 + count // _MOST_NAMED) for count in (d, k))
    ax.set_xticks(across, [names[j] for j in across], rotation=30, ha="right", **_PLAIN)
    ax.set_yticks(down, [f"{j} ({model.cluster_sizes_[j]:,})" for j in down])
    ax.set(ylabel="cluster (rows)", title="Centres")
    return ax


def steps(trace: Trace, *, n_steps: int = 8, ax: Sequence[Axes] | None = None) -> Figure:
    """A grid of the first steps of a trace, and its last. `ax` gives one axes for each panel."""
    n_panels = check_count(n_steps if ax is None else np.size(np.array(ax)), "n_steps", least=2)
    remaining = iter(trace)
    chosen = [*islice(remaining, n_panels - 1), *deque(remaining, maxlen=1)]
    if ax is None:
        width = min(len(chosen), 4)
        height = -(-len(chosen) // width)
        size = (2.6 * width, 2.6 * height)
        ax = pyplot.subplots(height, width, figsize=size, layout="constrained")[1]
    panels: list[Axes] = np.ravel(np.array(ax)).tolist()
    plane = Plane(trace.X)
    shown = _some_rows(np.asarray(chosen[-1].labels), _MOST_POINTS // 4)
    points, before = plane.place(trace.X[shown], jitter=True), plane.place(chosen[0].centers)
    for panel, step in zip(panels, chosen, strict=False):
        centers = plane.place(step.centers)
        _scatter(
            panel, points, np.full(len(shown), -1) if step.labels is None else step.labels[shown]
        )
        if step.kind == "update":
            panel.plot(*np.stack([before.T, centers.T], axis=1), color="black", linewidth=1.5)
        _mark(panel, before := centers)
        title = (
            "start" if step.wcss is None else f"{step.kind} {step.iteration}: WCSS {step.wcss:.5g}"
        )
        panel.set_title(title, fontsize="medium")
        panel.set(xticks=[], yticks=[])
    for panel in panels[len(chosen) :]:
        panel.set_axis_off()
    figure = panels[0].figure.figure
    assert isinstance(figure, Figure)
    return figure


def _finite_matrix(values: ArrayLike, name: str) -> Matrix:
    matrix = check_matrix(values, name)
    check_finite(matrix, name)
    return matrix


def _axes(ax: Axes | None) -> Axes:
    return pyplot.subplots(layout="constrained")[1] if ax is None else ax


def _over_k(sweep: Sweep, ax: Axes | None, ylabel: str) -> Axes:
    ax = _axes(ax)
    title = "No clusters found" if sweep.best_k is None else f"best_k = {sweep.best_k}"
    ax.set(xlabel="k", ylabel=ylabel, title=title)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    if sweep.best_k is not None:
        ax.axvline(sweep.best_k, color="grey", linestyle="--", linewidth=1)
    return ax


def _shades(kinds: NDArray[Any]) -> NDArray[Any]:
    """Each label's colour number. Integers keep their own, even if some clusters are absent."""
    return kinds if kinds.dtype.kind in "iu" else np.arange(len(kinds))


def _colors(numbers: NDArray[Any]) -> NDArray[np.float64]:
    """Strong colours first and then pale ones. Grey is kept for rows with a negative label."""
    palette = np.delete(colormaps["tab20"](np.arange(20)), [14, 15], axis=0)
    palette = np.vstack([palette[::2], palette[1::2]])
    return np.where(numbers[..., None] < 0, (0.7, 0.7, 0.7, 1), palette[numbers % len(palette)])


def _scatter(ax: Axes, points: Vector, numbers: NDArray[Any]) -> None:
    size = float(np.clip(6000 / len(points), 2, 16))
    ax.scatter(points[:, 0], points[:, 1], size, _colors(numbers), linewidths=0, rasterized=True)


def _mark(ax: Axes, centers: Vector) -> None:
    size = 90 if len(centers) <= _MOST_NAMED else 30
    ax.scatter(
        centers[:, 0], centers[:, 1], size, "black", marker="X", edgecolors="white", zorder=3
    )


def _some_rows(numbers: Labels, size: int) -> Indices:
    """About `size` rows, with a few of every cluster, shuffled so that none hides the others."""
    rng, counts = np.random.default_rng(0), np.bincount(numbers)
    chances = np.maximum(size / len(numbers), _LEAST_PER_CLUSTER / np.maximum(counts, 1))
    return rng.permutation(np.flatnonzero(rng.random(len(numbers)) < chances[numbers]))


def _note_sample(ax: Axes, n_shown: int, n_rows: int) -> None:
    if n_shown < n_rows:
        note = f"{n_shown:,} of {n_rows:,} rows"
        ax.annotate(
            note, (0.98, 0.02), xycoords="axes fraction", ha="right", size="small", bbox=_BADGE
        )
