import pandas as pd
import pytest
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


def test_a_pipeline_passes_on_column_names_and_their_order_is_enforced():
    frame = pd.DataFrame(blobs(300, 3, 3)[0], columns=["a", "b", "c"])
    model = make_pipeline(StandardScaler().set_output(transform="pandas"), kf.KMeans(3)).fit(frame)
    assert list(model[-1].feature_names_in_) == ["a", "b", "c"]
    with pytest.raises(ValueError, match="'b' as column 0"):
        model[-1].predict(frame[["b", "a", "c"]])
