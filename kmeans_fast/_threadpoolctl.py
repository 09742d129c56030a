"""Shows the pool to threadpoolctl, whichever of the two packages is imported first.

threadpoolctl has no entry points, so a library must call its `register`. Importing it for that
would slow every program that does not use it, so this waits until something else does.
"""

from __future__ import annotations

import sys
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any

from kmeans_fast._threads import set_limit, thread_count

NAME = "threadpoolctl"


def register_when_imported(version: str) -> None:
    if sys.modules.get(NAME):
        register(sys.modules[NAME], version)
    else:
        sys.meta_path.insert(0, Watcher(version))


def register(threadpoolctl: Any, version: str) -> None:
    if not hasattr(threadpoolctl, "register"):  # before version 3.2
        return

    class Controller(threadpoolctl.LibController):  # type: ignore[misc]
        user_api = internal_api = "kmeans_fast"
        filename_prefixes = ("_native",)
        check_symbols = ("kf_parallel_for",)  # other packages have a _native module too

        def get_num_threads(self) -> int:
            return thread_count()

        def set_num_threads(self, num_threads: int) -> None:
            set_limit(num_threads)

        def get_version(self) -> str:
            return version

    threadpoolctl.register(Controller)


class Watcher:
    """An import finder that finds only threadpoolctl, and registers once its code has run."""

    def __init__(self, version: str) -> None:
        self.version = version

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name != NAME or (spec := PathFinder.find_spec(name, path, target)) is None:
            return None
        loader: Any = spec.loader
        execute = loader.exec_module

        def execute_and_register(module: Any) -> None:
            del loader.exec_module  # the loader of a zip file serves other modules too
            execute(module)
            if module.__name__ == NAME:
                register(module, self.version)

        loader.exec_module = execute_and_register
        return spec
