"""What a bug report or a benchmark should say about the installation."""

import os
import sys

import numpy as np

from kmeans_fast import _core
from kmeans_fast._threads import thread_count

__version__ = "0.1.0"


def show_config() -> None:
    """Print the versions, the instruction set in use and the default number of threads."""
    print(f"kmeans_fast:      {__version__}")
    print(f"Python:           {sys.version.split()[0]} on {sys.platform} {os.uname().machine}")
    print(f"NumPy:            {np.__version__}")
    print(f"Instruction set:  {_core.instruction_set()}")
    print(f"Supported sets:   {', '.join(_core.supported_instruction_sets())}")
    print(f"Threads:          {thread_count()}")
