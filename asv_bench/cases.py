"""What the survey times: every public call and option, and awkward forms of input."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from .benchmarks.synthetic import Array, Shape
from .compare import PEERS
from .workloads import Workload, trained_centers


def _frame(X: Array) -> Any:
    import pandas as pd

    return pd.DataFrame(X).add_prefix("feature ")


def _csr(X: Any) -> Any:
    from scipy import sparse

    return sparse.csr_matrix(X)


def _one_hot(X: Array) -> Any:
    """Each feature as one of 200 levels."""
    columns = (X * 10 % 200).astype(int) + 200 * np.arange(X.shape[1])
    return _csr((np.ones(X.size), columns.ravel(), np.arange(len(X) + 1) * X.shape[1]))


def _hashed(X: Any) -> Any:
    columns = X.indices.astype(np.int64) * 2654435761 % 2**20
    return type(X)((X.data, columns, X.indptr), (X.shape[0], 2**20))


FORMS: dict[str, Callable[[Any], Any]] = {
    "": lambda X: X,
    "Fortran": np.asfortranarray,
    "frame": _frame,
    "int64": lambda X: (10 * X).astype(np.int64),
    "uint8": lambda X: (128 + 40 * X).clip(0, 255).astype(np.uint8),
    "float16": lambda X: X.astype(np.float16),
    "60 distinct": lambda X: X[np.random.default_rng(0).integers(60, size=len(X))],
    "CSR": lambda X: _csr(X * (abs(X) > 1)),
    "one-hot": _one_hot,
    "hashed": _hashed,
}


class Case(NamedTuple):
    call: str  # a task of `compare`, or an expression in the names of `survey._names`
    data: str  # a shape, then perhaps a space and one of `FORMS`
    peers: Mapping[str, str]  # each one's call

    def load(self) -> tuple[Any, int]:
        """Return the rows and the number of clusters."""
        text, _, form = self.data.partition(" ")
        shape = Shape.parse(text)
        X = Workload(text, shape.n_clusters, shape.generate).load()
        return FORMS[form](X), shape.n_clusters

    def trained_centers(self) -> Array:
        return trained_centers(self.data, self.load)


def _both(call: str) -> dict[str, str]:
    return {"scikit-learn": call, "intelex": call}


def _beside_reference(option: str) -> tuple[str, dict[str, str]]:
    ours = f"KMeans(k, init=C, max_iter=10, tol=0, {option}).fit(X)"
    return ours, {"reference": f"lloyd(X, C, max_iter=10, {option})"}


_FIT, _RANDOM_FIT = "KMeans(k).fit(X)", "KMeans(k, init='random').fit(X)"
_SHARED = (
    "KMeans(k).fit(X, sample_weight=w)",
    "KMeans(k, n_init=10).fit(X)",
    _RANDOM_FIT,
    "KMeans(k).fit_predict(X)",
    "KMeans(k).fit_transform(X)",
    "model.score(X)",
    "model.predict(X[:1])",
)
_SCIKIT_LEARN_ONLY = (
    "k_means(X, k, random_state=0)",
    "kmeans_plusplus(X, k, sample_weight=w, random_state=0)",
    "MiniBatchKMeans(k, batch_size=1024).fit(X)",
    "MiniBatchKMeans(k).fit(X, sample_weight=w)",
    "MiniBatchKMeans(k).partial_fit(X).partial_fit(X)",
    "BisectingKMeans(k, bisecting_strategy='largest_cluster').fit(X)",
    "BisectingKMeans(k, init='k-means++', n_init=3).fit(X)",
    "silhouette_score(X, labels, sample_size=800, random_state=0)",
    "silhouette_samples(X[:2000], labels[:2000], metric='cosine')",
    "silhouette_samples(X[:2000], labels[:2000], metric='manhattan')",
)
# Where no peer has the same call, it makes the nearest one that it has.
OPTIONS: dict[str, Mapping[str, str]] = {
    **{call: _both(call) for call in _SHARED},
    **{call: {"scikit-learn": call} for call in _SCIKIT_LEARN_ONLY},
    **dict(map(_beside_reference, ["metric='cosine'", "metric='manhattan'", "trim=0.05"])),
    "KMeans(k, refine=None).fit(X)": _both(_FIT),
    "KMeans(k, refine='deep').fit(X)": {"bkmeans": "BKMeans(n_clusters=k).fit(X)"},
    "KMeans(k, init='plain-k-means++').fit(X)": _both(_FIT),
    "KMeans(k, init='k-means||').fit(X)": _both(_FIT),
    "KMeans(k, init='random-partition').fit(X)": _both(_RANDOM_FIT),
    "elbow(X[:2000], range(1, 7))": _both(  # the task "sweep" gives its peers no criterion
        "[silhouette_score(X[:1000], KMeans(j).fit(X[:2000]).labels_[:1000]) for j in range(2, 7)]"
    ),
    "elbow(X[:2000], range(1, 7), gap=True)": _both(
        "[KMeans(j).fit(Y) for Y in [X[:2000], *noise(X[:2000], 20)] for j in range(1, 7)]"
    ),
    "TableKMeans(k).fit(frame)": _both("KMeans(k).fit(scale(frame))"),  # restarts a small table
    "TableKMeans(k, n_init=50).fit(frame)": _both("KMeans(k, n_init=50).fit(scale(frame))"),
    "TableKMeans(k, n_init=1).fit(frame)": _both("KMeans(k).fit(scale(frame))"),
    "model.outlier_scores(X)": _both("model.transform(X).min(axis=1)"),
    "update(X, labels, k)": {"reference": "update(X, labels, k)"},
    "list(trace(X, k, init=C, max_iter=10))": {"reference": "lloyd(X, C, max_iter=10)"},
    "(save(fitted, path), load(path))": {"scikit-learn": "(dump(fitted, path), load(path))"},
}

SMALL, USUAL = "blobs:900x6:k=5:f64", "blobs:50000x14:k=12:f64:g=20"
_USUAL, _SHORT = (50_000, 14, 12), (2000, 14, 6)  # rows, features and clusters
SCALED = {
    **dict.fromkeys(("fit", "lloyd", "predict", "transform", "seeding", "quick", "bisect"), _USUAL),
    **dict.fromkeys(("sweep", "silhouette"), _SHORT),  # a peer's time grows with k² or n²
}
AXES = ("n", "d", "k")

_USES = ("fit", "predict", "transform")
_EVERYTHING = (*_USES, "quick", "bisect")
INPUTS = {
    SMALL: (*SCALED, "assign"),
    USUAL: ("assign",),
    **{f"{USUAL} {form}": _USES for form in ("Fortran", "frame", "int64", "CSR")},
    f"{USUAL} 60 distinct": ("fit", "quick", "bisect"),
    "blobs:20000x300:k=20:f32 Fortran": ("fit", "predict"),
    "blobs:30000x64:k=30:f32 float16": ("fit", "predict"),
    "blobs:250000x3:k=16:f32:g=30:s=0.2 uint8": _EVERYTHING,
    "blobs:15000x256:k=20:f32:g=30 uint8": _EVERYTHING,
    "heavy:40000x40:k=150:f32": ("fit", "quick", "bisect"),
    "blobs:100000x14:k=1:f64:g=20": _USES,
    "blobs:100000x14:k=2:f64:g=20": ("fit", "predict"),
    "blobs:1500x10:k=1400:f64:g=20": ("fit", "quick"),
    "blobs:300x20000:k=8:f32:g=5:s=2": (*_EVERYTHING, "silhouette"),
    "blobs:3000x700:k=7:f32": ("silhouette",),
    "blobs:80000x5:k=12:f64 one-hot": _EVERYTHING,
    "blobs:3000x5:k=7:f64 one-hot": ("silhouette",),
    "tfidf:600x3000:k=8:f64": (*_USES, "silhouette"),
    "tfidf:20000x20000:k=15:f64": _EVERYTHING,
    "tfidf:1000x20000:k=6:f64 hashed": (*_USES, "silhouette", "model.predict(X[:1])"),
}


def _task(task: str, data: str) -> Case:
    """faiss takes part where it needs no conversion but the one to float32."""
    is_plain = " " not in data and not data.startswith("tfidf")
    rivals = ["scikit-learn"] if "hashed" in data else ["scikit-learn", "intelex"]
    rivals += ["faiss"] if is_plain else []
    theirs = "predict" if task == "assign" else task
    return Case(task, data, {name: theirs for name in PEERS.get(task, rivals) if name in rivals})


def scaled(task: str, axis: str = "") -> Case:
    """The task at its usual size, or at ten times that along one of `AXES`."""
    n, d, k = (size * (10 if a == axis else 1) for a, size in zip(AXES, SCALED[task], strict=True))
    return _task(task, f"blobs:{n}x{d}:k={k}:f64:g=20")


def all_cases() -> Iterator[Case]:
    yield from (scaled(task, axis) for task in SCALED for axis in ("", *AXES))
    yield from (_task(task, data) for data, tasks in INPUTS.items() for task in tasks)
    yield from (Case(call, data, OPTIONS[call]) for call in OPTIONS for data in (SMALL, USUAL))
