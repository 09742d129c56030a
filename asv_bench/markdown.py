"""Markdown tables that also line up in a terminal."""

from collections.abc import Sequence


def table(columns: Sequence[str], rows: Sequence[dict[str, str]], n_text_columns: int = 1) -> str:
    """Lay out the columns that some row fills: text on the left, then numbers on the right."""
    used = [column for column in columns if any(row.get(column) for row in rows)]
    if not used:
        return ""
    laid_out = []
    for position, column in enumerate(used):
        cells = [column, *(row.get(column, "") for row in rows)]
        width = max(3, *map(len, cells))
        is_text = position < n_text_columns
        head, *body = (cell.ljust(width) if is_text else cell.rjust(width) for cell in cells)
        laid_out.append([head, "-" * (width - 1) + ("-" if is_text else ":"), *body])
    return "\n".join(f"| {' | '.join(line)} |" for line in zip(*laid_out, strict=True))


def figure(value: float) -> str:
    """Show three significant digits, or a whole number when there are more."""
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"
