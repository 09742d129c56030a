"""A pytest plugin that points scikit-learn's own k-means tests at this package.

docs/migration.md explains each test named here.
"""

import pytest
import sklearn.cluster

import kmeans_fast as kf
import kmeans_fast.sklearn

# They call scikit-learn's private functions or read its private attributes.
PRIVATE = {
    "test_euclidean_distance",
    "test_inertia",
    "test_is_same_clustering",
    "test_kmeans_blas_limited_in_openmp_loop",
    "test_kmeans_init_auto_with_initial_centroids",
    "test_kmeans_tol_scaled_by_mean_feature_variance",
    "test_minibatch_kmeans_init_size",
    "test_minibatch_reassign",
    "test_minibatch_update_consistency",
    "test_n_init_auto",
    "test_relocate_empty_clusters",
    "test_sample_weight_init",
    "test_sample_weight_zero",
}
# They must pass with the same type of error or warning, in any words.
REWORDED = {
    "test_kmeans_warns_less_centers_than_unique_points",
    "test_relocating_with_duplicates",
    "test_wrong_params",
}
# They must fail, so that the list cannot outlive a difference.
DIFFERENT = {
    "test_kmeans_plusplus_sparse_int64_indices",
    "test_kmeans_plusplus_wrong_params",
    "test_kmeans_verbose",
    "test_warning_elkan_1_cluster",
    "test_warning_n_init_precomputed_centers",
}


def pytest_configure():
    for name in kmeans_fast.sklearn.__all__:
        setattr(sklearn.cluster, name, getattr(kmeans_fast.sklearn, name))
    sklearn.cluster.k_means, sklearn.cluster.kmeans_plusplus = kf.k_means, kf.kmeans_plusplus


def pytest_collection_modifyitems(items):
    items[:] = [item for item in items if item.originalname not in PRIVATE]
    for item in items:
        if item.originalname in DIFFERENT:
            item.add_marker(pytest.mark.xfail(strict=True))


@pytest.fixture(autouse=True)
def any_wording(request, monkeypatch):
    if request.node.originalname in REWORDED:
        raises, warns = pytest.raises, pytest.warns
        monkeypatch.setattr(pytest, "raises", lambda kind, match: raises(kind))
        monkeypatch.setattr(pytest, "warns", lambda kind, match: warns(kind))
