"""Importing the package, choosing its instruction set, and `show_config`."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from child import PACKAGE, output_of, run_python

import kmeans_fast as kf
from kmeans_fast import _core

SUPPORTED = _core.supported_instruction_sets()
PRINT_SET = "from kmeans_fast import _core; print(_core.instruction_set())"


def test_every_name_needs_only_numpy_and_leaves_the_environment_alone():
    code = """
        import os, sys, numpy.random
        modules, environment = set(sys.modules), dict(os.environ)
        from kmeans_fast import *
        KMeans(2).fit([[0], [1], [5]])
        assert dict(os.environ) == environment
        print(*{name.partition(".")[0] for name in set(sys.modules) - modules}
              - sys.stdlib_module_names)
    """
    loaded = {name for name in output_of(code).split() if "cython" not in name}
    assert loaded - {"numpy"} == {"kmeans_fast"}


def test_a_fit_in_memory_loads_no_code_for_dask():
    code = """
        import sys, kmeans_fast as kf
        kf.KMeans(2).fit([[0], [1], [5]]).predict([[2]])
        print(*(name for name in sys.modules if name.startswith("kmeans_fast._engines")))
    """
    assert output_of(code).split() == ["kmeans_fast._engines"]


def test_an_unbuilt_checkout_says_how_to_build(tmp_path):
    shutil.copytree(PACKAGE, tmp_path / "kmeans_fast", ignore=shutil.ignore_patterns("*.so"))
    # Without the site module, an editable installation cannot supply the missing extension.
    numpy_folder = str(Path(np.__file__).parents[1])
    result = run_python(
        "import kmeans_fast", folder=tmp_path, flags=["-S"], PYTHONPATH=numpy_folder
    )
    message = result.stderr.splitlines()[-1]
    assert message.startswith("ImportError")
    assert tmp_path.name in message
    assert "make build" in message


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("", SUPPORTED[-1]),
        ("BASELINE", "baseline"),
        *zip(SUPPORTED[1:], SUPPORTED[1:], strict=True),
    ],
)
def test_the_variable_chooses_the_instruction_set(value, expected):
    assert output_of(PRINT_SET, KMEANS_FAST_ISA=value) == expected


def test_an_unknown_instruction_set_is_refused_with_the_choices():
    message = run_python(PRINT_SET, KMEANS_FAST_ISA="mmx").stderr.splitlines()[-1]
    assert message.startswith("ImportError: KMEANS_FAST_ISA is 'mmx'")
    assert ", ".join(SUPPORTED) in message


def test_show_config(every_isa, monkeypatch, capsys):
    monkeypatch.setenv("KMEANS_FAST_NUM_THREADS", "5")
    kf.show_config()
    shown = dict(map(str.strip, line.split(":")) for line in capsys.readouterr().out.splitlines())
    assert shown["kmeans_fast"] == kf.__version__
    assert shown["NumPy"] == np.__version__
    assert shown["Instruction set"] == every_isa
    assert shown["Supported sets"].split(", ") == SUPPORTED
    assert shown["Threads"] == "5"


def test_importing_loads_no_estimator():
    modules = output_of("import sys, kmeans_fast; print(*sys.modules)").split()
    assert "kmeans_fast._core._native" in modules
    assert "kmeans_fast._model" not in modules


def test_unknown_names_are_refused_and_submodules_load_on_use():
    code = """
        import kmeans_fast as kf
        print("KMeans" in dir(kf), hasattr(kf, "Kmeans"), kf.reference.__name__)
    """
    assert output_of(code) == "True False kmeans_fast.reference"
