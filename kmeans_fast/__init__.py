"""Fast, exact k-means clustering."""

from importlib import import_module

from kmeans_fast._config import __version__, show_config
from kmeans_fast._elbow import Sweep, elbow
from kmeans_fast._estimator import KMeans, k_means
from kmeans_fast._exceptions import ConvergenceWarning, NotFittedError
from kmeans_fast._seeding import kmeans_plusplus
from kmeans_fast._silhouette import silhouette_samples, silhouette_score
from kmeans_fast._steps import assign, update
from kmeans_fast._trace import Step, Trace, trace

__all__ = [
    "ConvergenceWarning",
    "KMeans",
    "NotFittedError",
    "Step",
    "Sweep",
    "Trace",
    "__version__",
    "assign",
    "elbow",
    "k_means",
    "kmeans_plusplus",
    "show_config",
    "silhouette_samples",
    "silhouette_score",
    "trace",
    "update",
]

LAZY_NAMES = {
    "BisectingKMeans": "_bisecting",
    "MiniBatchKMeans": "_minibatch",
    "TableKMeans": "tables",
    "load": "_storage",
    "save": "_storage",
}


def __getattr__(name: str) -> object:
    """`kmeans_fast.plot` needs matplotlib, so it is imported when it is first used."""
    if name in LAZY_NAMES:
        return getattr(import_module(f"kmeans_fast.{LAZY_NAMES[name]}"), name)
    if name == "plot":
        return import_module("kmeans_fast.plot")
    raise AttributeError(f"module 'kmeans_fast' has no attribute {name!r}")
