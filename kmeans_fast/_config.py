"""Facts about the installation, for bug reports, benchmarks and compilers."""

import os
import sys

import numpy as np

from kmeans_fast import _core
from kmeans_fast._threads import thread_count

__version__ = "0.4.0"


def get_include() -> str:
    """The folder that holds kmeans_fast.h, for the include path of a C or Cython caller."""
    return os.path.join(os.path.dirname(__file__), "include")


def show_config() -> None:
    """Print the versions, the instruction set in use and the default number of threads."""
    print(f"kmeans_fast:      {__version__}")
    print(f"Python:           {sys.version.split()[0]} on {sys.platform} {os.uname().machine}")
    print(f"NumPy:            {np.__version__}")
    print(f"Instruction set:  {_core.instruction_set()}")
    print(f"Supported sets:   {', '.join(_core.supported_instruction_sets())}")
    print(f"Threads:          {thread_count()}")
