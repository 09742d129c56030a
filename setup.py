"""Builds the extension, compiling csrc/kernels.cpp once for each instruction set."""

import os
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from glob import glob

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

# Never -ffast-math or -march=native: the error bounds assume IEEE arithmetic, and a wheel must
# run on any processor.
FLAGS = ["-std=c++17", "-O3", "-g0", "-fvisibility=hidden", "-fno-math-errno"]
KERNEL_FLAGS = [*FLAGS, "-ffp-contract=fast", "-fno-strict-aliasing", "-fno-wrapv", "-Wno-psabi"]
KERNEL_FLAGS += ["-Wno-uninitialized"]  # GCC 12 warns inside its own AVX-512 header
AVX2 = ["-mavx2", "-mfma"]
AVX512 = [*AVX2, "-mavx512f", "-mavx512dq", "-mavx512bw", "-mavx512vl"]
X86_SETS = {"avx2": AVX2, "avx512": AVX512, "avx512vnni": [*AVX512, "-mavx512vnni"]}


class BuildWithKernels(build_ext):
    """setuptools has no per-file flags, so the per-set objects are compiled here."""

    def build_extension(self, extension: Extension) -> None:
        is_x86 = "x86_64" in sysconfig.get_platform()
        sets = {"baseline": [], **(X86_SETS if is_x86 else {})}
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            extension.extra_objects = list(pool.map(self.compile_set, sets, sets.values()))
        super().build_extension(extension)

    def compile_set(self, name: str, flags: list[str]) -> str:
        objects: list[str] = self.compiler.compile(
            ["csrc/kernels.cpp"],
            output_dir=os.path.join(self.build_temp, name),
            macros=[("KF_SET", name)],
            extra_postargs=KERNEL_FLAGS + flags,
        )
        return objects[0]


native = Extension(
    "kmeans_fast._core._native",
    ["kmeans_fast/_core/_native.pyx", "csrc/dispatch.cpp", "csrc/pool.cpp"],
    include_dirs=["csrc"],
    depends=sorted(glob("csrc/*")),
    language="c++",
    extra_compile_args=[*FLAGS, "-ffp-contract=off", "-pthread"],
    extra_link_args=["-pthread"],
)

setup(
    ext_modules=cythonize([native], build_dir="build"),
    cmdclass={"build_ext": BuildWithKernels},
)
