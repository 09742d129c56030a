"""Builds the extension, compiling csrc/kernels.cpp once for each instruction set."""

import os
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from glob import glob

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.modified import newer_group

# One wheel serves Python 3.11 and later. Free-threaded builds have no such interface.
IS_ABI3 = not sysconfig.get_config_var("Py_GIL_DISABLED")

# Never -ffast-math or -march=native: the error bounds assume IEEE arithmetic, and a wheel must
# run on any processor. EXTRA_FLAGS, unlike CXXFLAGS, comes last and so can override -O3.
EXTRA_FLAGS = os.environ.get("KMEANS_FAST_BUILD_FLAGS", "").split()
FLAGS = ["-std=c++17", "-O3", "-g0", "-fvisibility=hidden", "-fno-math-errno", *EXTRA_FLAGS]
MODULE_FLAGS = [*FLAGS, "-ffp-contract=off", "-pthread"]
MODULE_FLAGS += ["-DPy_LIMITED_API=0x030B0000"] if IS_ABI3 else []
KERNEL_FLAGS = [*FLAGS, "-ffp-contract=fast", "-fno-strict-aliasing", "-fno-wrapv", "-Wno-psabi"]
KERNEL_FLAGS += ["-Wno-uninitialized"]  # GCC 12 warns inside its own AVX-512 header
AVX2 = ["-mavx2", "-mfma", "-mf16c"]
AVX512 = [*AVX2, "-mavx512f", "-mavx512dq", "-mavx512bw", "-mavx512vl"]
X86_SETS = {"avx2": AVX2, "avx512": AVX512, "avx512vnni": [*AVX512, "-mavx512vnni"]}
if "-DKF_NO_AVX512" in EXTRA_FLAGS:
    X86_SETS = {"avx2": AVX2}

MODULE = "kmeans_fast/_core/_native.pyx"


class BuildWithKernels(build_ext):
    """setuptools has no per-file flags and compiles in turn, so the large objects are made here."""

    def build_extension(self, extension: Extension) -> None:
        target = self.get_ext_fullpath(extension.name)
        if not (self.force or newer_group([*extension.sources, *extension.depends], target)):
            return
        is_x86 = "x86_64" in sysconfig.get_platform()
        sets = {"baseline": [], **(X86_SETS if is_x86 else {})}
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            jobs = [pool.submit(self.compile_module, extension)]
            jobs += [pool.submit(self.compile_set, *item) for item in sets.items()]
        extension.extra_objects = [job.result() for job in jobs]
        super().build_extension(extension)

    def get_ext_filename(self, fullname: str) -> str:
        """Python 3.15 prefers a suffix that names the platform, which 3.11 would not import."""
        if IS_ABI3:
            return os.path.join(*fullname.split(".")) + ".abi3.so"
        return str(super().get_ext_filename(fullname))  # type: ignore[no-untyped-call]

    def compile_module(self, extension: Extension) -> str:
        module = Extension(extension.name, [MODULE], language="c++")
        [source] = cythonize([module], build_dir=self.build_temp)[0].sources
        return self.compile(source, "module", MODULE_FLAGS)

    def compile_set(self, name: str, flags: list[str]) -> str:
        return self.compile("csrc/kernels.cpp", name, [*KERNEL_FLAGS, *flags, f"-DKF_SET={name}"])

    def compile(self, source: str, folder: str, flags: list[str]) -> str:
        objects: list[str] = self.compiler.compile(
            [source],
            output_dir=os.path.join(self.build_temp, folder),
            include_dirs=["csrc", "kmeans_fast/include"],
            extra_postargs=flags,
        )
        return objects[0]


INPUTS = ["csrc/*", "kmeans_fast/_core/*.p[xy][dix]", "kmeans_fast/*.pxd", "kmeans_fast/include/*"]
native = Extension(
    "kmeans_fast._core._native",
    sorted({*glob("csrc/*.cpp")} - {"csrc/kernels.cpp"}),
    depends=sorted(["setup.py", *(path for pattern in INPUTS for path in glob(pattern))]),
    language="c++",
    extra_compile_args=MODULE_FLAGS,
    extra_link_args=["-pthread", *EXTRA_FLAGS],
    py_limited_api=IS_ABI3,
)

setup(
    ext_modules=[native],
    cmdclass={"build_ext": BuildWithKernels},
    options={"bdist_wheel": {"py_limited_api": "cp311"}} if IS_ABI3 else {},
)
