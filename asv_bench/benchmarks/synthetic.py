"""Seeded synthetic data, described by strings such as ``blobs:200000x21:k=50:f32``."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
N_ITER = 25  # of every timed run from `starting_rows`


@dataclass(frozen=True)
class Shape:
    """A recipe for data, and the number of clusters to ask of it."""

    kind: str
    n_samples: int
    n_features: int
    n_clusters: int
    dtype: str
    n_groups: int
    spread: float

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read the form in `SYNTAX`. By default there is one group per cluster."""
        match = _PATTERN.fullmatch(text)
        if match is None or match[1] not in _KIND_NAMES:
            raise ValueError(f"Cannot read the shape {text!r}. Write {SYNTAX}.")
        kind, n, d, k, bits, groups, spread = match.groups()
        if int(k) > int(n):
            raise ValueError(f"The shape {text!r} has more clusters than rows. Lower k.")
        dtype = f"float{bits}"
        return cls(kind, int(n), int(d), int(k), dtype, int(groups or k), float(spread or 0.7))

    def generate(self) -> Any:
        """Return the rows: an array, or for ``tfidf`` a CSR matrix."""
        if self.kind == "tfidf":
            return _tfidf(self, np.random.default_rng(0))
        return _KINDS[self.kind](self, np.random.default_rng(0)).astype(self.dtype)


def _blobs(shape: Shape, rng: np.random.Generator, noise: Array | None = None) -> Array:
    """Centres from N(0, 1), sizes from Dirichlet(3), and spreads of `spread` * U(0.5, 1.5)."""
    means = rng.standard_normal((shape.n_groups, shape.n_features))
    shares = rng.dirichlet(np.full(shape.n_groups, 3.0))
    spreads = shape.spread * rng.uniform(0.5, 1.5, (shape.n_groups, 1))
    groups = rng.choice(shape.n_groups, shape.n_samples, p=shares)
    if noise is None:
        noise = rng.standard_normal((shape.n_samples, shape.n_features))
    return means[groups] + spreads[groups] * noise


def _uniform(shape: Shape, rng: np.random.Generator) -> Array:
    return rng.random((shape.n_samples, shape.n_features))


def _sorted(shape: Shape, rng: np.random.Generator) -> Array:
    X = _blobs(shape, rng)
    return X[np.argsort(X[:, 0])]


def _offset(shape: Shape, rng: np.random.Generator) -> Array:
    """Blobs so far from the origin that a float32 dot product cannot tell them apart."""
    return _blobs(shape, rng) + 1e4


def _heavy(shape: Shape, rng: np.random.Generator) -> Array:
    """Blobs with Student's t noise of infinite variance."""
    return _blobs(shape, rng, rng.standard_t(2, (shape.n_samples, shape.n_features)))


def _lopsided(shape: Shape, rng: np.random.Generator) -> Array:
    """Blobs with one huge feature, which leaves a quantiser no levels for the others."""
    X = _blobs(shape, rng)
    X[:, 0] *= 1e3
    return X


def _tfidf(shape: Shape, rng: np.random.Generator) -> Any:
    """Unit TF-IDF rows of about 56 terms, each drawn from its topic's Zipf law or a shared one."""
    from scipy import sparse

    n, d = shape.n_samples, shape.n_features
    lengths = 1 + rng.lognormal(4.02, 0.6, n).astype(np.int32)
    topics = rng.choice(shape.n_groups, n, p=rng.dirichlet(np.full(shape.n_groups, 3.0)))
    documents = np.repeat(np.arange(n, dtype=np.int32), lengths)
    zipf = 1 / np.arange(1, d + 1)
    ranks = rng.choice(d, len(documents), p=zipf / zipf.sum())
    topical = rng.random(len(documents)) < rng.uniform(0.1, 0.5, n)[documents]
    vocabularies = np.array([rng.permutation(d) for _ in range(shape.n_groups + 1)], np.int32)
    terms = vocabularies[np.where(topical, topics[documents], -1), ranks]

    # TfidfVectorizer leaves a row's terms in the order in which the corpus first uses them.
    seen = terms[np.sort(np.unique(terms, return_index=True)[1])]
    arrival = np.zeros(d, np.int32)
    arrival[seen] = np.arange(len(seen))
    counts = sparse.csr_matrix((np.ones(len(terms)), (documents, arrival[terms])), (n, d))
    n_uses = np.bincount(counts.indices)
    values = counts.data * (1 + np.log((1 + n) / (1 + n_uses)))[counts.indices]
    values /= (
        np.repeat(np.add.reduceat(values**2, counts.indptr[:-1]), np.diff(counts.indptr)) ** 0.5
    )
    entries = values.astype(shape.dtype), seen[counts.indices], counts.indptr
    return sparse.csr_matrix(entries, (n, d))


_KINDS: dict[str, Callable[[Shape, np.random.Generator], Array]] = {
    "blobs": _blobs,
    "uniform": _uniform,
    "sorted": _sorted,
    "offset": _offset,
    "heavy": _heavy,
    "lopsided": _lopsided,
}
_KIND_NAMES = (*_KINDS, "tfidf")
_COUNT = r"([1-9]\d*)"
_PATTERN = re.compile(
    rf"(\w+):{_COUNT}x{_COUNT}:k={_COUNT}:f(32|64)(?::g={_COUNT})?(?::s=(\d*\.?\d+))?"
)
SYNTAX = (
    "KIND:ROWSxFEATURES:k=CLUSTERS:f32|f64[:g=GROUPS][:s=SPREAD], "
    f"where KIND is one of {', '.join(_KIND_NAMES)}"
)


def planted(n_features: int, n_clusters: int) -> tuple[Array, Array]:
    """Return the rows and true labels of a mixture whose best clustering is the planted one.

    Means are at least six standard deviations apart and sizes differ at most fourfold, so
    merging two groups always costs more than splitting another gains.
    """
    rng = np.random.default_rng([n_features, n_clusters])
    candidates = rng.random((4 * n_clusters, n_features))
    gaps = np.linalg.norm(candidates[:, None] - candidates, axis=2)
    chosen = [0]
    while len(chosen) < n_clusters:  # farthest first, so that no two means nearly coincide
        chosen.append(int(gaps[chosen].min(axis=0).argmax()))
    means = candidates[chosen] * 6 / gaps[chosen[-1], chosen[:-1]].min()
    y = rng.permutation(np.repeat(np.arange(n_clusters), rng.integers(100, 400, n_clusters)))
    return means[y] + rng.standard_normal((len(y), n_features)), y


def starting_rows(X: Any, n_clusters: int) -> Array:
    """Return the rows from which every implementation starts, dense even if X is sparse."""
    rows = X[np.random.default_rng(0).choice(X.shape[0], n_clusters, replace=False)]
    return rows if isinstance(rows, np.ndarray) else np.asarray(rows.toarray())
