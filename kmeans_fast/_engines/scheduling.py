"""Where a Dask array's blocks are held during a fit, and how calls reach them."""

# mypy: allow-untyped-calls

from __future__ import annotations

import asyncio
import pickle
import sys
from collections.abc import Callable
from operator import call
from typing import Any, TypeAlias

import numpy as np
from dask.base import compute, get_scheduler
from dask.core import flatten
from dask.delayed import delayed

from kmeans_fast import _core
from kmeans_fast._engines.block import Block, Settings, load_block
from kmeans_fast._threads import thread_count
from kmeans_fast._validation import is_dask

Call: TypeAlias = Callable[[Any], Any]


class Blocks:
    """On a cluster the blocks stay in the workers until `release`.

    Without one they would fill this process, so they are read again for every pass, unless the
    array is in memory already.
    """

    def __init__(self, X: Any, weights: Any, metric: str, n_threads: int | None) -> None:
        self.scheduler = get_scheduler(collections=[X])
        self.client = client_of(self.scheduler)
        self.count, is_persisted = X.numblocks[0], is_computed(X)
        slots = self.client.nthreads() if self.client else {"": thread_count()}
        # Dask's threads work on a block each. Only those that would idle are lent to a block.
        spare = min(sum(slots.values()) // self.count, min(slots.values(), default=1))
        n_threads = max(spare, 1) if n_threads is None else thread_count(n_threads)
        settings = Settings(metric, n_threads, self.count, bool(self.client) or is_persisted)
        parts = weights.to_delayed() if is_dask(weights) else [weights] * self.count
        load = delayed(load_block, pure=False)
        self.held = [
            load(list(pieces), part, delayed(settings, traverse=False), is_persisted)
            for pieces, part in zip(X.to_delayed(), parts, strict=True)
        ]
        if self.client:
            self.held = self.client.compute(self.held, optimize_graph=False)
        elif is_persisted:
            self.held = list(self.compute(self.held))
        self.can_visit = bool(self.client) and not is_in_task()

    def release(self) -> None:
        for future in self.held if self.client else ():
            future.release()
        self.held = []

    def run(self, calls: dict[int, Call]) -> list[Any]:
        """Each call's answer on its block, in the order of `calls`.

        A task costs several times more than a visit to every worker, so tasks serve only the
        blocks that a visit missed: Dask then waits for them, computes them again, or raises.
        """
        answers = self.visit(calls) if self.can_visit else {}
        if missing := [index for index in calls if index not in answers]:
            task = delayed(call, pure=False)
            tasks = [task(Errand(calls[index]), self.held[index]) for index in missing]
            answers.update(zip(missing, self.compute(tasks), strict=True))
        if any(answer is _core.OutOfRange for answer in answers.values()):
            raise _core.OutOfRange
        return [answers[index] for index in calls]

    def visit(self, calls: dict[int, Call]) -> dict[int, Any]:
        errands = {self.held[index].key: (index, Errand(calls[index])) for index in calls}
        answers = {}
        for reply in self.client.run(k_means_pass, errands, on_error="ignore").values():
            answers.update(pickle.loads(reply))
        return answers

    def compute(self, tasks: list[Any]) -> Any:
        return compute(*tasks, scheduler=self.scheduler, optimize_graph=False, traverse=False)


class Errand:
    """A call that Dask does not look into, and whose refusal of a value is no failure to log."""

    def __init__(self, call: Call) -> None:
        self.call = call

    def __call__(self, block: Any) -> Any:
        if not isinstance(block, Block):
            return self.call(block)
        with block.lock:
            try:
                return self.call(block)
            except _core.OutOfRange:
                return _core.OutOfRange


async def k_means_pass(errands: dict[Any, tuple[int, Errand]], dask_worker: Any) -> bytes:
    """Run the errands whose blocks this worker holds, on its own threads."""
    loop, answers = asyncio.get_running_loop(), {}
    # Spilled blocks come last, and only a few at once, lest they push the others out.
    in_memory = getattr(dask_worker.data, "fast", dask_worker.data)
    here = [key for key in errands if key in dask_worker.data]
    keys = iter(sorted(here, key=lambda key: key not in in_memory))

    async def work() -> None:
        for key in keys:
            (index, errand), block = errands[key], dask_worker.data.get(key)
            if block is not None:
                answers[index] = await loop.run_in_executor(dask_worker.executor, errand, block)

    await asyncio.gather(*(work() for _ in range(dask_worker.state.nthreads)))
    return pickle.dumps(answers)  # or the trip would rebuild named tuples as plain ones


def client_of(scheduler: Any) -> Any:
    owner, distributed = getattr(scheduler, "__self__", None), sys.modules.get("distributed")
    return owner if distributed and isinstance(owner, distributed.Client) else None


def is_in_task() -> bool:
    """A visit would then wait for the very thread that makes it."""
    from distributed import get_worker

    try:
        get_worker()
    except ValueError:
        return False
    return True


def is_computed(X: Any) -> bool:
    """Whether the chunks are arrays or futures, as after `persist`."""
    graph = X.__dask_graph__()
    chunks = (graph[key] for key in flatten(X.__dask_keys__()))
    return all(
        isinstance(getattr(chunk, "value", chunk), np.ndarray) or hasattr(chunk, "client")
        for chunk in chunks
    )
