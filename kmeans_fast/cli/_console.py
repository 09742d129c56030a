"""What people see on standard error: messages, aligned tables and progress."""

from __future__ import annotations

import sys
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout
from typing import Any

from numpy.typing import NDArray

PROGRESS_DELAY = 0.5  # seconds; quick work shows no bar


def plain(text: str) -> str:
    """With control characters spelt out, so that a table's text cannot drive the terminal."""
    return "".join(
        mark if mark.isprintable() or unicodedata.category(mark) == "Zs" else ascii(mark)[1:-1]
        for mark in text
    )


def tell(*lines: str) -> None:
    if sys.stderr is not None:
        print(*map(plain, lines), sep="\n", file=sys.stderr)


def profile_lines(profile: Mapping[str, NDArray[Any]]) -> Iterator[str]:
    """A column for each cluster, as tables have more features than a line has room for."""
    rows = [[plain(name), *_figures(name, values)] for name, values in profile.items()]
    widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
    for name, *cells in rows:
        yield "  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])])


def _figures(name: str, values: NDArray[Any]) -> Sequence[str]:
    largest = abs(values).max()
    if name == "share":
        style = ".1%"
    elif values.dtype.kind == "i":
        style = ",d"
    elif 1e-3 <= largest < 1e12:
        style = f"z.{sum(largest < limit for limit in (10_000, 10, 0.1, 0.01))}f"
    else:
        style = ".3g"
    return [format(value, style) for value in values.tolist()]


class Bar:
    """One bar for a whole run, on a terminal. Each stage fills its share of it."""

    def __init__(self, wanted: bool) -> None:
        self.meter: Any = None
        self.start = self.end = 0.0
        if wanted and sys.stderr is not None and sys.stderr.isatty():
            from tqdm import tqdm

            layout = "{desc} {percentage:3.0f}% |{bar}| {elapsed}{postfix}"
            self.meter = tqdm(
                total=1, bar_format=layout, delay=PROGRESS_DELAY, leave=False, miniters=0
            )

    @contextmanager
    def stage(self, name: str, end: float) -> Iterator[None]:
        self.start, self.end = self.end, end
        if self.meter is not None:
            self.meter.set_description_str(name, refresh=False)
            self.meter.set_postfix_str("", refresh=False)
        self.reach(0)
        yield

    @contextmanager
    def following(self, name: str, end: float) -> Iterator[None]:
        """A stage that shows what the library prints under `verbose`."""
        with self.stage(name, end), redirect_stdout(self):
            yield

    def reach(self, share: float) -> None:
        if self.meter is not None:
            self.meter.update(self.start + share * (self.end - self.start) - self.meter.n)

    def close(self) -> None:
        if self.meter is not None:
            self.meter.close()

    def write(self, text: str) -> int:
        if self.meter is not None and text.strip():
            self.meter.set_postfix_str(text.strip(), refresh=False)
            # The number of steps is not known, so each takes a part of what is left.
            self.meter.update((self.end - self.meter.n) / 30)
        return len(text)

    def flush(self) -> None:
        pass

    def isatty(self) -> bool:
        return False
