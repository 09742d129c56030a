"""Progress under `verbose`."""

from __future__ import annotations

import math
import sys
import time
from typing import Self

REDRAW_INTERVAL = 0.1  # seconds; a notebook sends a message for every flush


class Progress:
    """One line that is redrawn in a terminal or a notebook, and a line a report in a log."""

    def __init__(self, verbose: bool) -> None:
        self.stream = sys.stdout if verbose else None
        # A notebook's stream is no terminal, but it honours carriage returns too.
        self.redraws = self.stream is not None and (
            self.stream.isatty() or type(self.stream).__module__.startswith("ipykernel")
        )
        self.text, self.width, self.drawn_at = "", 0, -math.inf

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self.redraws and self.text:
            self.draw(end="\n")

    def show(self, text: str) -> None:
        self.text = text
        if self.redraws and time.monotonic() >= self.drawn_at + REDRAW_INTERVAL:
            self.draw(end="")
        elif self.stream and not self.redraws:
            print(text, file=self.stream, flush=True)

    def draw(self, end: str) -> None:
        print(f"\r{self.text:{self.width}}", end=end, file=self.stream, flush=True)
        self.width, self.drawn_at = len(self.text), time.monotonic()
