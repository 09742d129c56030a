from importlib import import_module

import pytest

from kmeans_fast import _core


@pytest.fixture(params=_core.supported_instruction_sets())
def every_isa(request):
    before = _core.instruction_set()
    _core.use_instruction_set(request.param)
    yield request.param
    _core.use_instruction_set(before)


@pytest.fixture(scope="module")
def serial_scikit_learn():
    """Its threads spin, and take many times longer on a busy machine."""
    with import_module("threadpoolctl").threadpool_limits(1, "openmp"):
        yield


@pytest.fixture
def run(tmp_path, monkeypatch, capsysbinary):
    """The command, in an empty folder."""
    from customers import Command  # a wheel's tests of the kernels run without pandas

    monkeypatch.chdir(tmp_path)
    return Command(capsysbinary)


@pytest.fixture(params=["pandas", "polars"])
def convert(request):
    """From a pandas frame to one of each library."""
    library = import_module(request.param)
    return library.from_pandas if request.param == "polars" else library.DataFrame


@pytest.fixture
def off_screen(monkeypatch):
    """Afterwards every figure is drawn, as that is when Matplotlib finds most faults."""
    plt = import_module("matplotlib.pyplot")
    plt.switch_backend("agg")
    monkeypatch.setattr(plt, "show", lambda: None)
    yield
    try:
        for number in plt.get_fignums():
            plt.figure(number).canvas.draw()
    finally:
        plt.close("all")
