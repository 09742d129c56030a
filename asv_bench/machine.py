"""What this machine offers, and the environment that gives every entrant the same share of it."""

import ctypes
import os
import platform
import re
from collections.abc import Callable
from pathlib import Path

import numpy as np


def _cpu_info(field: str) -> str:
    path = Path("/proc/cpuinfo")
    match = re.search(rf"^{field}\s*: (.*)", path.read_text() if path.exists() else "", re.M)
    return match[1] if match else ""


def cpu() -> str:
    if name := _cpu_info("model name"):
        return f"{name} (family {_cpu_info('cpu family')}, model {_cpu_info('model')})"
    return platform.processor() or platform.machine()


def n_threads() -> int:
    """Count the usable cores. `taskset` is the one limit that every entrant obeys."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def widest_isa() -> str:
    flags = _cpu_info("flags").split()
    return "avx512" if "avx512f" in flags else "avx2" if "avx2" in flags else platform.machine()


def megabytes_of(field: str) -> float:
    """One of Linux's measures of this process's memory."""
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def peak_megabytes(call: Callable[[], object]) -> float | None:
    """Make the call, and return how far it raised the resident size. That needs Linux and glibc."""
    if platform.libc_ver()[0] != "glibc":
        return None

    ctypes.CDLL(None).malloc_trim(0)  # or the call would reuse what earlier ones freed
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = megabytes_of("VmHWM")
    call()
    return megabytes_of("VmHWM") - before


def configure(isa: str | None) -> None:
    """Set the environment that entrants inherit: their best kernels, or AVX2 at most."""
    os.environ.pop("OPENBLAS_L2_SIZE", None)
    if isa == "avx2":
        numpy_sets = np.show_config(mode="dicts")["SIMD Extensions"].get("found", [])
        os.environ.update(
            KMEANS_FAST_ISA="avx2",
            OPENBLAS_CORETYPE="Haswell",
            MKL_ENABLE_INSTRUCTIONS="AVX2",
            FAISS_SIMD_LEVEL="AVX2",
            FAISS_OPT_LEVEL="AVX2",
            NPY_DISABLE_CPU_FEATURES=" ".join(s for s in numpy_sets if re.search("512|V4", s)),
        )
    elif widest_isa() == "avx512":
        # faiss's old OpenBLAS falls back to SSE kernels on CPUs newer than itself.
        os.environ["OPENBLAS_CORETYPE"] = "SkylakeX"
