from datasets import blobs, same_partition
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import kmeans_fast as kf


def test_pipeline_predicts():
    X, truth = blobs(300, 5, 3, spread=0.05)
    pipeline = make_pipeline(StandardScaler(), kf.KMeans(3, random_state=0)).fit(X)
    assert same_partition(pipeline.predict(X), truth)


def test_grid_search_prefers_enough_clusters():
    X, _ = blobs(300, 5, 3, spread=0.05)
    search = GridSearchCV(kf.KMeans(random_state=0), {"n_clusters": [1, 3, 2]}).fit(X)
    assert search.best_params_ == {"n_clusters": 3}
