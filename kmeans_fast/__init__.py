"""Fast, exact k-means clustering."""

from kmeans_fast._config import __version__, show_config
from kmeans_fast._elbow import Sweep, elbow
from kmeans_fast._estimator import KMeans, k_means
from kmeans_fast._exceptions import ConvergenceWarning, NotFittedError
from kmeans_fast._seeding import kmeans_plusplus
from kmeans_fast._steps import assign, update

__all__ = [
    "ConvergenceWarning",
    "KMeans",
    "NotFittedError",
    "Sweep",
    "__version__",
    "assign",
    "elbow",
    "k_means",
    "kmeans_plusplus",
    "show_config",
    "update",
]
