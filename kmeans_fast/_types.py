"""Names for the types that cross the package's interfaces."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal, Protocol, TypeAlias, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray


class Sparse(Protocol):
    """A SciPy sparse matrix or array, which is recognised without importing SciPy."""

    def tocsr(self) -> Any: ...


Data: TypeAlias = ArrayLike | Sparse
Stored: TypeAlias = Any  # checked rows: a C-ordered array, or a CSR matrix
Metric: TypeAlias = Literal["euclidean", "cosine", "manhattan"]
METRICS = get_args(Metric)
Matrix: TypeAlias = NDArray[np.floating[Any]]
Vector: TypeAlias = NDArray[np.float64]
Labels: TypeAlias = NDArray[np.int32]
Indices: TypeAlias = NDArray[np.int64]

# Quoted, because NumPy loads its random module on first use and importing should stay quick.
Random: TypeAlias = "np.random.RandomState | np.random.Generator"
Seed: TypeAlias = "int | np.integer[Any] | Random | None"
Init: TypeAlias = str | ArrayLike | Callable[..., ArrayLike]
