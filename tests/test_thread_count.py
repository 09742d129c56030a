"""The argument comes first, then threadpoolctl, the two variables, affinity and the quota."""

import os
import sys

import pytest
from child import output_of
from joblib import Parallel, cpu_count, delayed, parallel_config
from threadpoolctl import threadpool_limits

import kmeans_fast as kf
from kmeans_fast import _threads
from kmeans_fast._threads import cpu_quota, thread_count

OWN, OPENMP = "KMEANS_FAST_NUM_THREADS", "OMP_NUM_THREADS"


@pytest.fixture
def twelve_cores(monkeypatch):
    monkeypatch.delenv(OWN, raising=False)
    monkeypatch.delenv(OPENMP, raising=False)
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: set(range(12)), raising=False)
    monkeypatch.setattr(_threads, "cpu_quota", lambda: None)


@pytest.mark.usefixtures("twelve_cores")
@pytest.mark.parametrize(
    ("n_threads", "variables", "quota", "expected"),
    [
        (20, {OWN: "5", OPENMP: "4"}, 3, 20),
        (None, {OWN: "5", OPENMP: "4"}, 3, 5),
        (None, {OWN: " 5 "}, 3, 5),
        (None, {OWN: "", OPENMP: "4"}, 3, 4),
        (None, {OPENMP: "6, 2"}, None, 6),
        (None, {OPENMP: "0"}, None, 12),
        (None, {OPENMP: "many"}, 3, 3),
        (None, {}, 40, 12),
        (10**12, {}, None, 1024),
    ],
)
def test_precedence(n_threads, variables, quota, expected, monkeypatch):
    monkeypatch.setattr(_threads, "cpu_quota", lambda: quota)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert thread_count(n_threads) == expected


@pytest.mark.usefixtures("twelve_cores")
@pytest.mark.parametrize("value", ["0", "-2", "1.5", "all"])
def test_a_bad_value_of_our_variable_is_refused(value, monkeypatch):
    monkeypatch.setenv(OWN, value)
    with pytest.raises(ValueError, match=f"{OWN} is '?{value}'?. Give an integer .* unset it"):
        thread_count()


def version_1(folder, quota):
    return {f"{folder}/cpu.cfs_quota_us": quota, f"{folder}/cpu.cfs_period_us": 100_000}


@pytest.mark.parametrize(
    ("membership", "files", "expected"),
    [
        ("", {}, None),
        ("0::/", {"cpu.max": "max 100000"}, None),
        ("0::/", {"cpu.max": "250000 100000"}, 3),
        ("0::/", {"cpu.max": "5000 100000"}, 1),
        ("0::/hidden/by/the/container", {"cpu.max": "200000 50000"}, 4),
        ("0::/a/b", {"a/cpu.max": "2 1", "a/b/cpu.max": "8 1", "c/cpu.max": "1 1"}, 2),
        ("0::/a/b c", {"a/cpu.max": "max 1", "a/b c/cpu.max": "5 1"}, 5),
        ("3:cpu,cpuacct:/", version_1("cpu", -1), None),
        ("3:cpu,cpuacct:/docker/1f", version_1("cpu", 150_000), 2),
        ("4:cpuset:/x\n3:cpu,cpuacct:/job\n0::/", version_1("cpu/job", 300_000), 3),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": 100_000}, None),
    ],
)
def test_the_cgroup_quota(membership, files, expected, tmp_path):
    for name, text in (files | {"membership": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert cpu_quota(str(tmp_path), str(tmp_path / "membership")) == expected


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_process_on_one_core_starts_threads_only_on_request():
    code = """
        import os
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:1])
        import numpy as np, kmeans_fast as kf

        X = np.random.default_rng(0).random((40_000, 6))
        before = len(os.listdir("/proc/self/task"))
        for n_threads in (None, 3, 2):
            kf.KMeans(8, init=X[:8], tol=0.01, n_threads=n_threads).fit(X)
            print(len(os.listdir("/proc/self/task")) - before)
    """
    assert output_of(code).split() == ["0", "2", "2"]


@pytest.mark.usefixtures("twelve_cores")
def test_a_threadpoolctl_limit_nests_and_leaves_nothing_behind(monkeypatch):
    monkeypatch.setenv(OWN, "5")
    with threadpool_limits(3):
        assert (thread_count(), thread_count(7)) == (3, 7)
        with threadpool_limits(1, user_api="kmeans_fast"):
            assert thread_count() == 1
        with threadpool_limits(1, user_api="blas"):
            assert thread_count() == 3
        assert thread_count() == 3
    monkeypatch.setenv(OWN, "9")
    assert thread_count() == 9


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("modules", ["threadpoolctl, kmeans_fast", "kmeans_fast, threadpoolctl"])
def test_threadpoolctl_sees_and_limits_the_pool_in_either_order_of_import(modules):
    code = f"""
        import os, {modules}, numpy as np

        pools = threadpoolctl.ThreadpoolController().select(user_api="kmeans_fast")
        [pool] = pools.info()
        print(pool["version"], pool["num_threads"])
        X = np.random.default_rng(0).random((40_000, 6))
        before = len(os.listdir("/proc/self/task"))
        for limit in (1, 2, None):
            with pools.limit(limits=limit):
                kmeans_fast.assign(X, X[:8])
            print(len(os.listdir("/proc/self/task")) - before)
    """
    assert output_of(code, **{OWN: "4"}).split() == [kf.__version__, "4", "0", "1", "3"]


def test_joblib_processes_share_the_cores(monkeypatch):
    monkeypatch.delenv(OWN, raising=False)
    monkeypatch.delenv(OPENMP, raising=False)
    with parallel_config("loky", n_jobs=2):
        counts = Parallel()(delayed(thread_count)() for _ in range(4))
    assert counts == [max(cpu_count() // 2, 1)] * 4
