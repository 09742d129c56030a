"""Random streams, with scikit-learn's meaning for each kind of seed."""

from __future__ import annotations

import threading

import numpy as np

from kmeans_fast._types import Indices, Random, Seed, Vector

_per_thread = threading.local()


def open_stream(seed: Seed, *, shared_with_user: bool = False) -> Random:
    """The stream for `seed`. Unless it is shared, draw from it before opening another."""
    if seed is None:
        # The global stream, so that np.random.seed applies. NumPy's stubs omit this function.
        return np.random.RandomState(np.random.get_bit_generator())  # type: ignore[attr-defined]
    if not isinstance(seed, (int, np.integer)):
        return seed
    if shared_with_user:
        return np.random.RandomState(seed)
    # Making a RandomState takes longer than a whole small fit, and reseeding one does not.
    if not hasattr(_per_thread, "stream"):
        _per_thread.stream = np.random.RandomState()
    stream: np.random.RandomState = _per_thread.stream
    stream.seed(seed)
    return stream


def draw_seed(stream: Random) -> int:
    return int(stream.random() * (1 << 53))


def locate(running: Vector, targets: Vector) -> Indices:
    """The item at each point of a running total of odds. Rounding never picks one without any."""
    last = running.searchsorted(running[-1])
    return np.asarray(np.minimum(running.searchsorted(targets, "right"), last))
