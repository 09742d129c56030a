"""The only place where arrays and options are checked.

X is not scanned for NaN on the way in. The kernels meet every value anyway, and `Guard` explains
what they refuse.
"""

from kmeans_fast._validation.arrays import (
    FLOAT32,
    check_centers,
    check_labels,
    check_matrix,
    check_out,
    check_partition,
    check_rows,
    check_start,
    check_weights,
    check_width,
    is_mapped,
    number_labels,
)
from kmeans_fast._validation.frames import check_columns, check_names, column_names, is_dask
from kmeans_fast._validation.options import (
    check_choice,
    check_count,
    check_enough_rows,
    check_ks,
    check_metric,
    check_n_clusters,
    check_seed,
    check_tolerance,
    check_trim,
)
from kmeans_fast._validation.refusals import Guard, check_finite, explain_refusal
from kmeans_fast._validation.sparse import check_places, is_sparse, sum_repeats

__all__ = [
    "FLOAT32",
    "Guard",
    "check_centers",
    "check_choice",
    "check_columns",
    "check_count",
    "check_enough_rows",
    "check_finite",
    "check_ks",
    "check_labels",
    "check_matrix",
    "check_metric",
    "check_n_clusters",
    "check_names",
    "check_out",
    "check_partition",
    "check_places",
    "check_rows",
    "check_seed",
    "check_start",
    "check_tolerance",
    "check_trim",
    "check_weights",
    "check_width",
    "column_names",
    "explain_refusal",
    "is_dask",
    "is_mapped",
    "is_sparse",
    "number_labels",
    "sum_repeats",
]
