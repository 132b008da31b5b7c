"""Tables of vectors that are zero in most rows, as shape keys are."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ..model.vertices import Array
from .rows import any_in_row, group_rows, take


@dataclass(eq=False)
class SparseRows:
    rows: Array = field(default_factory=lambda: np.empty(0, np.int32))
    """Ascending."""
    values: Array = field(default_factory=lambda: np.empty((0, 3), np.float32))

    @classmethod
    def of(cls, table: Array) -> "SparseRows":
        rows = np.flatnonzero(any_in_row(table != 0)).astype(np.int32)
        return cls(rows, table[rows])

    def to_dense(self, count: int) -> Array:
        table = np.zeros((count, 3), np.float32)
        table[self.rows] = self.values
        return table

    def take(self, sources: Array) -> "SparseRows":
        """Returns the table whose row n is this one's row `sources[n]`."""
        if not len(self.rows):
            return self
        entries = np.full(int(self.rows[-1]) + 2, -1, np.int32)
        entries[self.rows] = np.arange(len(self.rows), dtype=np.int32)
        found = entries.take(sources, mode="clip")
        rows = np.flatnonzero(found >= 0)
        return SparseRows(rows.astype(np.int32), take(self.values, found[rows]))

    def extended(self, rows: Array, values: Array) -> "SparseRows":
        """Returns the table with more rows, which come after its own."""
        return SparseRows(np.concatenate([self.rows, rows]), np.concatenate([self.values, values]))


def label_corners(corner_vertices: Array, tables: Sequence[SparseRows], tolerance: float) -> Array:
    """Returns a column in which two corners of a vertex have the same number if they agree in all tables."""
    labels, label_count = np.zeros(len(corner_vertices), np.int32), 1
    corner_counts = np.bincount(corner_vertices)
    chosen = np.empty(len(corner_counts), np.intp)
    for table in tables:
        vertices = corner_vertices[table.rows]
        chosen[vertices] = np.arange(len(vertices))
        differs = any_in_row(~(np.abs(table.values - take(table.values, chosen[vertices])) <= tolerance))
        # Where all corners of a vertex turn alike, as on smooth faces, nothing is split.
        is_split = np.bincount(vertices[~differs], minlength=len(chosen))[vertices] < corner_counts[vertices]
        rows, values, differs = table.rows[is_split], table.values[is_split], differs[is_split]
        firsts, groups = group_rows(labels[rows], differs, np.round(values / tolerance) * differs[:, None])
        labels[rows] = groups + label_count
        label_count += len(firsts)
    return labels[:, None]
