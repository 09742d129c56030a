"""The named data sets of the races, kept in the user's cache folder."""

import gzip
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from .benchmarks.synthetic import Array, Shape, starting_rows

_FASHION = Path("/usr/share/datasets/fashion-mnist/train-images-idx3-ubyte.gz")
_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


class MissingDataError(Exception):
    """A workload's source is not on this machine. The message is the command that fetches it."""


@dataclass(frozen=True)
class Workload:
    """Data, and the number of clusters to ask of it."""

    name: str
    n_clusters: int
    build: Callable[[], Any]
    source: str = ""  # the name of its data, if other workloads share them

    def rows(self) -> Any:
        """Return the rows as a read-only memmap, or as a CSR matrix."""
        return _cached(self.source or self.name, self.build)

    def load(self) -> Any:
        """Return the rows in memory."""
        rows = self.rows()
        return np.array(rows) if isinstance(rows, np.ndarray) else rows

    def trained_centers(self) -> Array:
        return trained_centers(self.name, lambda: (self.load(), self.n_clusters))


def trained_centers(name: str, load: Callable[[], tuple[Any, int]]) -> Array:
    """Return centres to predict with; raw rows would be easier to tell apart than real ones."""

    def train() -> Array:
        from sklearn.cluster import KMeans

        X, k = load()
        start = starting_rows(X if hasattr(X, "tocsr") else np.asarray(X), k)
        return np.asarray(KMeans(k, init=start, max_iter=10, tol=0).fit(X).cluster_centers_)

    return np.array(_cached(f"{name}-centers", train))


def _cached(name: str, build: Callable[[], Any]) -> Any:
    from scipy import sparse

    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "kmeans_fast_bench"
    dense, csr = (folder / f"{name.replace(':', '_')}.{suffix}" for suffix in ("npy", "npz"))
    if not dense.exists() and not csr.exists():
        folder.mkdir(parents=True, exist_ok=True)
        rows = build()
        draft = folder / f"draft-{os.getpid()}"  # an interrupted write must not be reused
        with draft.open("wb") as file:
            if sparse.issparse(rows):
                sparse.save_npz(file, rows, compressed=False)
            else:
                np.save(file, np.ascontiguousarray(rows))
        draft.replace(csr if sparse.issparse(rows) else dense)
    return np.load(dense, mmap_mode="r") if dense.exists() else sparse.load_npz(csr)


def _iris() -> Array:
    from sklearn.datasets import load_iris

    return np.asarray(load_iris().data)


def _intensities(levels: Array, n_features: int) -> Array:
    return levels.reshape(-1, n_features).astype(np.float32) / 255


def _pixels() -> Array:
    from sklearn.datasets import load_sample_image

    try:
        return _intensities(load_sample_image("china.jpg"), 3)
    except ImportError as error:
        raise MissingDataError("pip install pillow") from error


def _fashion() -> Array:
    if not _FASHION.exists():
        raise MissingDataError("sudo apt-get install dataset-fashion-mnist")
    return _intensities(np.frombuffer(gzip.decompress(_FASHION.read_bytes())[16:], np.uint8), 784)


def _embeddings(n_samples: int, n_features: int) -> Array:
    try:
        from huggingface_hub import hf_hub_download
        from safetensors.numpy import load_file

        path = hf_hub_download(_MODEL, "model.safetensors", local_files_only=True)
    except (ImportError, FileNotFoundError) as error:
        raise MissingDataError(
            f"pip install huggingface_hub safetensors && hf download {_MODEL} model.safetensors"
        ) from error
    return np.asarray(load_file(path)["embeddings.word_embeddings.weight"][:n_samples, :n_features])


def _generated(text: str, name: str | None = None) -> Workload:
    shape = Shape.parse(text)
    return Workload(name or text, shape.n_clusters, shape.generate)


MAIN = [
    Workload("iris", 3, _iris),
    _generated("blobs:5000x8:k=8:f64:g=12:s=0.5", "small"),
    Workload("pixels", 64, _pixels),
    _generated("blobs:1000000x2:k=100:f64:g=300:s=0.05", "map"),
    _generated("blobs:1000000x16:k=8:f64:g=20:s=0.9", "table"),
    Workload("codebook", 256, partial(_embeddings, 65_536, 8)),
    _generated("uniform:200000x32:k=64:f32", "uniform"),
    _generated("blobs:200000x64:k=256:f32:g=150:s=1.0", "features"),
    Workload("fashion-10", 10, _fashion),
    Workload("fashion-256", 256, _fashion),
    Workload("embeddings", 1024, partial(_embeddings, 100_000, 384)),
]

_DOCUMENTS = Shape.parse("tfidf:50000x30000:k=20:f64:g=40")
TFIDF = [Workload(f"tfidf-{k}", k, _DOCUMENTS.generate, "tfidf") for k in (10, 20, 50, 200)]

# Shapes that the main table lacks, sized so that 25 iterations take a peer two seconds or so.
GRID = [
    _generated(text)
    for text in (
        "blobs:300x5:k=4:f64",
        "blobs:500x100:k=10:f32",
        "blobs:2000x21:k=30:f64",
        "blobs:500000x1:k=30:f64",
        "sorted:1000000x1:k=8:f32",
        "blobs:10000000x2:k=3:f32",
        "offset:300000x2:k=50:f32",
        "blobs:1000000x5:k=2:f64:g=7",
        "heavy:200000x5:k=100:f32",
        "uniform:16000x5:k=4096:f32",
        "blobs:200000x21:k=50:f32",
        "sorted:200000x21:k=17:f64",
        "lopsided:100000x21:k=200:f32",
        "offset:20000x21:k=1000:f64",
        "blobs:300000x49:k=3:f32:g=10",
        "uniform:50000x49:k=128:f64",
        "heavy:50000x49:k=300:f32",
        "blobs:12000x49:k=4096:f32:g=500",
        "blobs:100000x100:k=20:f64:g=50",
        "offset:50000x100:k=100:f32",
        "lopsided:30000x100:k=500:f32",
        "blobs:30000x768:k=2:f32:g=20:s=3",
        "heavy:10000x768:k=64:f64",
        "uniform:8000x768:k=512:f32",
    )
]


def _named(*names: str) -> list[Workload]:
    return [workload for workload in MAIN if workload.name in names]


# The main workloads of the tasks that have their own. A sweep runs from 1 to `n_clusters`.
_SWEEP_ENDS = {"small": 20, "pixels": 16, "table": 10}
_TFIDF_RACED = [w for w in TFIDF if w.n_clusters != 50]  # the peers are slow on sparse rows
OWN = {
    "sweep": [replace(w, n_clusters=_SWEEP_ENDS[w.name]) for w in MAIN if w.name in _SWEEP_ENDS],
    "silhouette": [_generated("blobs:20000x16:k=8:f64")],
    "sparse-lloyd": _TFIDF_RACED,
    "sparse-fit": _TFIDF_RACED,
    "cosine": _named("uniform", "features", "fashion-10", "fashion-256"),
    # The reference is slow, so these are small.
    "manhattan": [
        *_named("small"),
        _generated("blobs:100000x2:k=32:f64"),
        _generated("blobs:10000x128:k=32:f32"),
    ],
    "quick": _named("pixels", "codebook", "features", "fashion-256", "embeddings"),
    "bisect": [
        *_named("small", "pixels", "table", "features", "fashion-10", "fashion-256"),
        TFIDF[1],
    ],
}


def select(names: Iterable[str], task: str = "") -> list[Workload]:
    """Look up workloads by name, by set (``main``, ``grid``, ``tfidf``) or by shape."""
    main = OWN.get(task, MAIN)
    known = {"main": main, "grid": GRID, "tfidf": TFIDF}
    known |= {workload.name: [workload] for workload in MAIN + TFIDF + main}
    chosen: dict[str, Workload] = {}
    for name in names:
        if name not in known and ":" not in name:
            raise ValueError(f"No workload is named {name!r}. Give a shape or one of {[*known]}.")
        chosen |= {workload.name: workload for workload in known.get(name) or [_generated(name)]}
    return list(chosen.values())
