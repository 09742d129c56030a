"""k-means for tables with ids, text, gaps and columns of different units."""

from kmeans_fast.tables._estimator import TableKMeans
from kmeans_fast.tables._report import Report

__all__ = ["Report", "TableKMeans"]
