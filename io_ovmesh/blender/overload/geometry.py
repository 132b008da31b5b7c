"""The vertices of one model as Overload is to hold them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...formats.overload.actor_reader import MOST_MATERIALS
from ...geometry.axes import flipped_v
from ...geometry.engine import interleave
from ...geometry.rows import compact, take
from ...geometry.vectors import orthogonal_to, perpendicular, unit
from ...geometry.weights import Skin
from ...model.errors import OvmeshError
from ...model.report import Report
from ...model.vertices import FIRST_UV, NORMAL, POSITION, TANGENT, Array, Semantic, widened
from ..exporting.evaluation import Piece
from ..exporting.pool import Pool


@dataclass
class ModelGeometry:
    vertices: Array
    """(N, 14), as in `geometry.engine`."""
    triangles: Array
    material_indices: Array
    """Of each triangle. They rise, since Assimp numbers materials by their first use."""
    slots: list[tuple[int, int]]
    """The piece and slot of each material index."""
    points: Array
    """For each vertex, a number that it shares with the others of its Blender vertex."""
    skin: Skin | None


def model_geometry(
    pieces: Sequence[Piece], matrix: Array, skins: Sequence[Skin] | None, name: str, report: Report
) -> ModelGeometry:
    """`matrix` takes the pieces from the world to the model's space."""
    slots = [(n, slot) for n, piece in enumerate(pieces) for slot, _ in sorted(piece.surface.parts)]
    if len(slots) > MOST_MATERIALS:
        raise OvmeshError(f"{name!r} has {len(slots)} materials, and Overload allows {MOST_MATERIALS}; split it")
    # The pool joins slots of one name, but actors that share this model may bind another material to each.
    apart = [
        replace(piece, slots=[replace(slot, material_name=f"{n} {m}") for m, slot in enumerate(piece.slots)])
        for n, piece in enumerate(pieces)
    ]
    pool = Pool([apart], matrix, skins, report)
    parts = {group.slot.material_name: group.levels[0][0] for group in pool.groups}
    drawn = [parts[f"{piece} {slot}"] for piece, slot in slots]
    used, numbers = compact(len(pool), *drawn)
    channels = {channel: take(values, used) for channel, values in pool.channels.items()}
    report.warn(
        "Overload's vertex has no colour, so colours were left out",
        name,
        any(c[0] is Semantic.COLOUR for c in channels),
    )
    report.warn(
        "Overload reads only the first UV map", name, any(c[0] is Semantic.UV and c != FIRST_UV for c in channels)
    )

    normals = unit(channels[NORMAL], (0.0, 0.0, 1.0))
    uvs = flipped_v(widened(channels[FIRST_UV], 2)) if FIRST_UV in channels else np.zeros((len(used), 2), np.float32)
    tangents = widened(channels[TANGENT] if TANGENT in channels else perpendicular(normals), 4, 1)
    tangents = np.column_stack([orthogonal_to(normals, tangents[:, :3]), np.where(tangents[:, 3] < 0, -1, 1)])
    starts = np.cumsum([0, *(piece.surface.blender_vertex_count for piece in pieces)])
    points = np.concatenate([piece.surface.vertices + start for piece, start in zip(pieces, starts, strict=False)])
    return ModelGeometry(
        interleave(channels[POSITION], uvs, normals, tangents),
        numbers.take(np.concatenate(drawn)),
        np.repeat(np.arange(len(drawn)), [len(rows) for rows in drawn]),
        slots,
        points[used],
        pool.skin and Skin(*(take(table, used) for table in pool.skin)),
    )
