"""Fast, exact k-means clustering."""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING

from kmeans_fast._config import __version__ as __version__
from kmeans_fast._config import get_include as get_include
from kmeans_fast._config import show_config as show_config
from kmeans_fast._threadpoolctl import register_when_imported as _register_when_imported

_register_when_imported(__version__)

if TYPE_CHECKING:
    from kmeans_fast import capi as capi
    from kmeans_fast import plot as plot
    from kmeans_fast import reference as reference
    from kmeans_fast import sklearn as sklearn
    from kmeans_fast._bisecting import BisectingKMeans as BisectingKMeans
    from kmeans_fast._elbow import Sweep as Sweep
    from kmeans_fast._elbow import elbow as elbow
    from kmeans_fast._estimator import KMeans as KMeans
    from kmeans_fast._estimator import k_means as k_means
    from kmeans_fast._exceptions import ConvergenceWarning as ConvergenceWarning
    from kmeans_fast._exceptions import NotFittedError as NotFittedError
    from kmeans_fast._minibatch import MiniBatchKMeans as MiniBatchKMeans
    from kmeans_fast._seeding import kmeans_plusplus as kmeans_plusplus
    from kmeans_fast._silhouette import silhouette_samples as silhouette_samples
    from kmeans_fast._silhouette import silhouette_score as silhouette_score
    from kmeans_fast._steps import assign as assign
    from kmeans_fast._steps import update as update
    from kmeans_fast._storage import load as load
    from kmeans_fast._storage import save as save
    from kmeans_fast._trace import Step as Step
    from kmeans_fast._trace import Trace as Trace
    from kmeans_fast._trace import trace as trace
    from kmeans_fast.tables import TableKMeans as TableKMeans
else:
    # Each name is imported on first use, so that a program pays only for what it calls. Type
    # checkers do not see this branch: a `__getattr__` would make them accept misspelt names.
    _HOMES = {
        "BisectingKMeans": "_bisecting",
        "ConvergenceWarning": "_exceptions",
        "KMeans": "_estimator",
        "MiniBatchKMeans": "_minibatch",
        "NotFittedError": "_exceptions",
        "Step": "_trace",
        "Sweep": "_elbow",
        "TableKMeans": "tables",
        "Trace": "_trace",
        "assign": "_steps",
        "elbow": "_elbow",
        "k_means": "_estimator",
        "kmeans_plusplus": "_seeding",
        "load": "_storage",
        "save": "_storage",
        "silhouette_samples": "_silhouette",
        "silhouette_score": "_silhouette",
        "trace": "_trace",
        "update": "_steps",
    }
    _SUBMODULES = ("capi", "plot", "reference", "sklearn")

    __all__ = [*_HOMES, "__version__", "get_include", "show_config"]

    def __getattr__(name: str) -> object:
        if name in _SUBMODULES:
            return _import_module(f"{__name__}.{name}")
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        globals()[name] = getattr(_import_module(f"{__name__}.{_HOMES[name]}"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        # help() reads every name listed, and a submodule may need an extra that is missing.
        return [*{*globals(), *__all__} - {"TYPE_CHECKING"}]
