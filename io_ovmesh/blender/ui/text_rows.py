"""Draws text that needs several rows, since a label has only one."""

import textwrap
from collections.abc import Sequence
from typing import Any

MAX_NAMES_SHOWN = 5


def wrap_rows(text: str, icon: str, width: int) -> list[tuple[str, str]]:
    """Returns the text and icon of each row. `width` is in characters."""
    return [(line, "BLANK1" if number else icon) for number, line in enumerate(textwrap.wrap(text, width))]


def first_rows(rows: Sequence[tuple[str, str]], most: int = MAX_NAMES_SHOWN) -> list[tuple[str, str]]:
    """Returns the first rows of a list, and one that counts the others."""
    return [*rows[:most], *([(f"and {len(rows) - most:,} more", "BLANK1")] if len(rows) > most else [])]


def draw_rows(layout: Any, rows: Sequence[tuple[str, str]]) -> Any:
    """Returns the column that holds them."""
    column = layout.column(align=True)
    for text, icon in rows:
        column.label(text=text, icon=icon, translate=False)
    return column
