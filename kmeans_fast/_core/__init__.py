"""The compiled steps, on the best instruction set unless KMEANS_FAST_ISA names another."""

import os

try:
    from kmeans_fast._core._native import (
        BadColumn,
        BlockEngine,
        Engine,
        Halving,
        OutOfRange,
        RepeatedColumn,
        Review,
        Rows,
        Segmenter,
        Silhouettes,
        SummaryEngine,
        all_finite,
        assign,
        assign_briefly,
        blended,
        choose_seeds,
        convert_rows,
        count_along,
        instruction_set,
        is_ready,
        keep_nearer,
        level_centers,
        locate_sorted,
        may_cost,
        read_variable,
        regrouped,
        run_side_by_side,
        scale_columns,
        share_memory,
        stratified_sample,
        summarize_unweighted,
        supported_instruction_sets,
        transform,
        trim_labels,
        update,
        update_briefly,
        use_instruction_set,
    )
except ModuleNotFoundError as error:
    if error.name != "kmeans_fast._core._native":
        raise
    raise ImportError(
        f"kmeans_fast was imported from {os.path.dirname(os.path.dirname(__file__))}, a source "
        "tree that is not built for this Python. Run `pip install -e .` or `make build` in the "
        "checkout; or, if you have installed the package, start Python from another folder."
    ) from None

__all__ = [
    "BadColumn",
    "BlockEngine",
    "Engine",
    "Halving",
    "OutOfRange",
    "RepeatedColumn",
    "Review",
    "Rows",
    "Segmenter",
    "Silhouettes",
    "SummaryEngine",
    "all_finite",
    "assign",
    "assign_briefly",
    "blended",
    "choose_seeds",
    "convert_rows",
    "count_along",
    "instruction_set",
    "is_ready",
    "keep_nearer",
    "level_centers",
    "locate_sorted",
    "may_cost",
    "read_variable",
    "regrouped",
    "run_side_by_side",
    "scale_columns",
    "share_memory",
    "stratified_sample",
    "summarize_unweighted",
    "supported_instruction_sets",
    "transform",
    "trim_labels",
    "update",
    "update_briefly",
    "use_instruction_set",
]

_supported = supported_instruction_sets()
_wanted = os.environ.get("KMEANS_FAST_ISA", "").lower() or _supported[-1]
if _wanted not in _supported:
    raise ImportError(
        f"KMEANS_FAST_ISA is {_wanted!r}, but this processor runs only {', '.join(_supported)}. "
        "Choose one of those, or unset it."
    )
use_instruction_set(_wanted)
