"""The wheel, built from the source distribution and installed, as other projects use it."""

import os
import shutil
import sys
import sysconfig
from pathlib import Path

import pytest
from child import output_of, run_python

import kmeans_fast as kf
from kmeans_fast._core import _native

ROOT = Path(__file__).parents[1]
CALLERS = ROOT / "tests" / "callers"
SHIPPED = ["kmeans_fast", "csrc", "setup.py", "pyproject.toml", "MANIFEST.in", "README.md"]


def build(kind, source):
    code = f"from setuptools import build_meta; print(build_meta.build_{kind}('dist'))"
    return source / "dist" / output_of(code, folder=source, CC="false", CXX="false").split()[-1]


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    checkout = tmp_path_factory.mktemp("checkout")
    for name in [*SHIPPED, "LICENSE"]:
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, checkout / name)
    shutil.unpack_archive(build("sdist", checkout), checkout / "unpacked", filter="data")
    return next((checkout / "unpacked").iterdir())


@pytest.fixture(scope="module")
def wheel(source):
    """The extension under test is put where the build finds it up to date, which saves minutes."""
    built = source / f"build/lib.{sysconfig.get_platform()}-{sys.implementation.cache_tag}"
    (built / "kmeans_fast/_core").mkdir(parents=True)
    shutil.copy(_native.__file__, built / "kmeans_fast/_core/_native.abi3.so")
    return build("wheel", source)


@pytest.fixture(scope="module")
def site(wheel, tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    pip = "import runpy; runpy.run_module('pip', run_name='__main__')"
    output_of(pip, "install", "--no-deps", "--no-index", "--target", folder, wheel, folder=folder)
    return folder


@pytest.fixture(scope="module")
def project(site, tmp_path_factory):
    """Another project's folder, with its extensions built."""
    folder = tmp_path_factory.mktemp("project")
    shutil.copytree(CALLERS, folder, dirs_exist_ok=True)
    code = """
        from Cython.Build import cythonize
        from setuptools import Extension, setup
        import kmeans_fast

        def extension(name, suffix, *flags):
            return Extension(
                name, [name + suffix], [kmeans_fast.get_include()], extra_compile_args=[*flags]
            )

        setup(ext_modules=cythonize([
            extension("cython_caller", ".pyx", "-O0"),
            extension("c_caller", ".c", "-std=c99", "-Wall", "-Wextra", "-Werror"),
        ]))
    """
    output_of(code, "build_ext", "--inplace", folder=folder, PYTHONPATH=str(site))
    return folder


def test_the_source_distribution_has_every_file_that_the_build_reads(source):
    def inputs(root):
        files = [*root.glob("csrc/*"), *root.glob("kmeans_fast/**/*.*")]
        return {path.relative_to(root) for path in files if path.suffix not in (".so", ".pyc")}

    assert inputs(source) == inputs(ROOT)


def test_one_wheel_serves_every_python(wheel):
    assert wheel.name.startswith(f"kmeans_fast-{kf.__version__}-cp311-abi3-")


@pytest.mark.parametrize("language", ["c", "cython", "numba"])
def test_a_native_caller(language, project, site):
    if language == "numba":
        pytest.importorskip("numba", reason="numba follows new versions of Python late")
    code = f"""
        import numpy as np, kmeans_fast as kf
        from kmeans_fast import reference
        from {language}_caller import step

        print(kf.__file__)
        X = np.random.default_rng(0).normal(size=(20_000, 12))
        centers, labels, sizes = X[:30].copy(), np.empty(len(X), np.int32), np.empty(30)
        step(X, centers, labels, sizes)
        np.testing.assert_array_equal(labels, reference.assign(X, X[:30])[0])
        np.testing.assert_allclose(centers, [X[labels == j].mean(axis=0) for j in range(30)])
        np.testing.assert_array_equal(sizes, np.bincount(labels))
        X[-1, 0] = np.nan
        try:
            step(X, centers, labels, sizes)
        except ValueError as error:
            print(error)
    """
    origin, message = output_of(code, folder=project, PYTHONPATH=str(site)).splitlines()
    assert Path(origin).is_relative_to(site)
    assert "NaN" in message


def test_a_long_native_call_never_takes_the_gil(project, site):
    """Long enough that a call from Python would look for Ctrl-C several times."""
    code = """
        import time, numpy as np
        from c_caller import step

        n, seconds = 2000, 0
        while seconds < 0.2:
            X = np.random.default_rng(0).normal(size=(n := 2 * n, 3))
            labels, start = np.empty(n, np.int32), time.perf_counter()
            step(X, X.copy(), labels, np.empty(n))
            seconds = time.perf_counter() - start
        print((labels == np.arange(n)).all())
    """
    assert output_of(code, folder=project, PYTHONPATH=str(site)) == "True"


def test_a_caller_built_for_a_later_version_is_refused(project, site):
    code = """
        import ctypes
        from kmeans_fast import capi
        ctypes.c_int.from_address(capi._address).value -= 1
        import c_caller
    """
    message = run_python(code, folder=project, PYTHONPATH=str(site)).stderr.splitlines()[-1]
    assert message.startswith("ImportError: This module needs version 1")


def test_a_users_strict_mypy_sees_every_name_and_catches_mistakes(site, tmp_path):
    names = "".join(f"kf.{name}\n" for name in kf.__all__)
    (tmp_path / "user.py").write_text((CALLERS / "typed_caller.py").read_text() + names)
    mypy = "from mypy.main import main; main()"
    arguments = "--strict", f"--cache-dir={os.devnull}", "user.py"
    result = run_python(mypy, *arguments, folder=tmp_path, PYTHONPATH=str(site))
    assert result.returncode == 0, result.stdout
