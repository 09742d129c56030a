"""A fit's options, checked and with their defaults resolved."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from kmeans_fast._exceptions import ConvergenceWarning
from kmeans_fast._seeding import METHODS
from kmeans_fast._types import Init, Seed
from kmeans_fast._validation import check_choice, check_count, check_seed, check_tolerance

MOST_ITERATIONS = 2**31 - 2
REFINED = ("k-means++", "k-means||")  # the starts that refine="auto" follows


class Options(NamedTuple):
    init: Init
    n_init: int
    max_iter: int
    tol: float
    refine: str | None
    random_state: Seed
    verbose: bool
    show: Callable[[str], None] = print  # where progress goes
    warning: type[Warning] = ConvergenceWarning


def usual_restarts(init: Init) -> int:
    return 1 if isinstance(init, str) and init.endswith(REFINED) else 10


def check_options(model: Any) -> Options:
    """From an object with the parameters of `KMeans` as attributes."""
    init = model.init
    named = init is None or isinstance(init, str)
    if named:
        check_choice(init, "init", METHODS, ", or give an array of centres or a callable")
    if isinstance(model.n_init, str) and model.n_init == "auto":
        n_init = usual_restarts(init)
    else:
        n_init = check_count(model.n_init, "n_init", ", or 'auto'")
    check_choice(model.refine, "refine", ("auto", "deep", None))
    check_choice(model.algorithm, "algorithm", ("auto", "lloyd", "elkan"))
    check_choice(model.copy_x, "copy_x", (True, False))
    check_seed(model.random_state)
    verbose = model.verbose
    if not isinstance(verbose, (bool, np.bool_)):
        check_count(verbose, "verbose", least=0)
    return Options(
        init,
        n_init if named or callable(init) else 1,  # runs from one array would all be the same
        min(check_count(model.max_iter, "max_iter"), MOST_ITERATIONS),
        check_tolerance(model.tol),
        None if model.refine == "auto" and not (named and init in REFINED) else model.refine,
        model.random_state,
        bool(verbose),
        print,
        model._warning,
    )
