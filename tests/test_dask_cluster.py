"""Dask arrays on a real cluster of worker processes."""

import gc
import os
import pickle
import signal
import time

import numpy as np
import pytest
from datasets import blobs, same_partition
from numpy.testing import assert_allclose, assert_array_equal

import kmeans_fast as kf
from kmeans_fast._engines.scheduling import Blocks

da = pytest.importorskip("dask.array")
distributed = pytest.importorskip("distributed")

X = np.random.default_rng(0).random((3000, 4))
CHUNKS = ((700, 0, 1, 999, 500, 400, 400), (1, 3))
# A killed worker leaves its connections to the garbage collector.
pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning")


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(n_workers=2, **options) as cluster,
        cluster.get_client() as client,
    ):
        yield client


def assert_no_blocks_are_left(client):
    def count():
        gc.collect()
        return sum(type(item).__name__ in ("Block", "BlockEngine") for item in gc.get_objects())

    for _ in range(100):
        if not any(client.run(count).values()):
            return
        time.sleep(0.1)
    pytest.fail("The workers still hold blocks.")


def test_labels_equal_those_in_memory(client):
    found = kf.KMeans(9, init=X[:9], tol=0).fit(da.from_array(X, CHUNKS))
    expected = kf.KMeans(9, init=X[:9], tol=0).fit(X)
    assert_array_equal(found.labels_.compute(), expected.labels_)
    assert_array_equal(found.predict(da.from_array(X, 800)).compute(), expected.labels_)
    assert_allclose(found.cluster_centers_, expected.cluster_centers_, rtol=1e-13)
    assert found.n_iter_ == expected.n_iter_
    assert_no_blocks_are_left(client)


def test_a_default_fit_and_a_sweep_find_the_clusters(client):
    rows, truth = blobs(4000, 6, 5, spread=0.1)
    array = da.from_array(rows, (900, 6)).persist()
    assert same_partition(kf.KMeans(5, random_state=0).fit_predict(array).compute(), truth)
    assert kf.elbow(array, range(1, 8), random_state=0).best_k == 5


def test_the_client_receives_sums_and_samples_only(client, monkeypatch):
    sizes, run = [], Blocks.run

    def measured(self, calls):
        sizes.append(len(pickle.dumps(answers := run(self, calls))))
        return answers

    monkeypatch.setattr(Blocks, "run", measured)
    array = da.random.default_rng(0).random((400_000, 8), chunks=(100_000, 8))
    kf.KMeans(4, tol=1e-2, random_state=0).fit(array)
    assert np.median(sizes) < 4 * (4 * 12 * 8 + 200)
    assert sum(sizes) < array.nbytes / 50


def test_a_failed_fit_names_the_row_and_frees_the_workers(client):
    rows = X.copy()
    rows[2500, 2] = np.nan
    with pytest.raises(ValueError, match="NaN at row 2500, column 2"):
        kf.KMeans(3).fit(da.from_array(rows, CHUNKS))
    assert_no_blocks_are_left(client)


def test_a_worker_killed_in_mid_fit_changes_nothing(client, monkeypatch):
    array = da.from_array(X, CHUNKS)
    expected = kf.KMeans(9, tol=0, random_state=0).fit(array)
    pids, passes, run = client.run(os.getpid), [], Blocks.run

    def kill_once(self, calls):
        passes.append(calls)
        if len(passes) == 20:  # seeding is over, and Lloyd's iteration is not
            holders = client.who_has(self.held)
            os.kill(pids[holders[self.held[0].key][0]], signal.SIGKILL)
        return run(self, calls)

    monkeypatch.setattr(Blocks, "run", kill_once)
    found = kf.KMeans(9, tol=0, random_state=0).fit(array)
    assert len(passes) > 25
    assert client.run(os.getpid) != pids
    assert_array_equal(found.labels_.compute(), expected.labels_.compute())
    assert_allclose(found.cluster_centers_, expected.cluster_centers_, rtol=1e-13)
    assert found.n_iter_ == expected.n_iter_
