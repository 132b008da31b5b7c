"""Chooses the attributes of a geometry, and how they are stored: as imported, without dropping the user's work."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ....formats.ogre.element_types import holds
from ....geometry.rows import take
from ....geometry.vectors import perpendicular, unit
from ....geometry.vertex_layout import tangent_values
from ....geometry.weights import Skin, to_weights
from ....geometry.welding import fill_of
from ....model.choices import Tangents
from ....model.vertices import (
    BINORMAL,
    BLEND_SEMANTICS,
    COLOUR_SEMANTICS,
    NORMAL,
    POSITION,
    TANGENT,
    Array,
    Channel,
    Element,
    Geometry,
    Semantic,
    Storage,
    widened,
)
from .merging import MergedVertices, SubmeshParts

DIRECTIONS = (NORMAL, TANGENT, BINORMAL)

Declared = tuple[str, int, int, int | None]
"""Storage, components, buffer and offset."""


def build_geometry(merged: MergedVertices, rows: Array, groups: Sequence[SubmeshParts]) -> tuple[Geometry, bool]:
    """Builds the geometry of some merged vertices, and tells whether it has just its imported attributes."""
    declaration = groups[0].slot.metadata.declaration
    declared = {(Semantic(entry[0]), entry[1]): entry[2:] for entry in declaration if entry[0] not in BLEND_SEMANTICS}
    values = _choose_channels(merged, rows, groups, declared)
    elements = [
        _declared_element(channel, values[channel], *declared[channel]) for channel in declared if channel in values
    ]
    sources = sorted({element.source for element in elements})
    elements = [replace(element, source=sources.index(element.source)) for element in elements]
    added = [
        _new_element(channel, values[channel], max(len(sources) - 1, 0)) for channel in sorted(values.keys() - declared)
    ]
    geometry = Geometry(elements + added)
    if merged.skin:
        geometry.weights = to_weights(Skin(*(take(table, rows) for table in merged.skin)))
    return geometry, not added and groups[0].slot.metadata.weighted == bool(len(geometry.weights))


def _choose_channels(
    merged: MergedVertices, rows: Array, groups: Sequence[SubmeshParts], declared: Mapping[Channel, Declared]
) -> dict[Channel, Array]:
    instances = list({id(instance.surface): instance for group in groups for instance, _ in group.members}.values())
    present = {channel for instance in instances for channel in instance.surface.channels}
    imported = {
        (s, index) for instance in instances for slot in instance.slots for s, index, *_ in slot.metadata.declaration
    }
    values = {channel: take(merged.channels[channel], rows) for channel in present}
    for channel in (present & imported) - {*declared, *DIRECTIONS, POSITION}:
        # Another submesh's attribute, which this one got only because Blender has it for the whole mesh.
        if declared and (values[channel] == fill_of(channel)[: values[channel].shape[1]]).all():
            del values[channel]
    tangents, binormals = values.pop(TANGENT, None), values.pop(BINORMAL, None)
    kinds = [group.slot.tangents for group in groups if group.slot.tangents != Tangents.NONE]
    drawable = any(channel[0] is Semantic.UV for channel in values) and any(group.corners == 3 for group in groups)
    if kinds and tangents is not None and (drawable or TANGENT in declared):
        stored = all(BINORMAL in instance.surface.channels for instance in instances) and binormals is not None
        if not all(TANGENT in instance.surface.channels for instance in instances) or any(
            g.corners < 3 for g in groups
        ):
            lacking = ~tangents[:, :3].any(axis=1)
            tangents[lacking, :3], tangents[lacking, 3] = perpendicular(unit(values[NORMAL][lacking])), 1
        values |= {(semantic, 0): v for semantic, v in tangent_values(values[NORMAL], tangents, kinds[0])}
        if stored and binormals is not None and BINORMAL in values:
            values[BINORMAL] = binormals
        if BINORMAL in values and BINORMAL in declared and TANGENT in declared and declared[TANGENT][1] == 4:
            values[TANGENT] = tangents  # The file had both a parity and a binormal.
    elif declared and NORMAL not in declared and all(instance.surface.as_imported for instance in instances):
        values.pop(NORMAL, None)
    if binormals is not None and BINORMAL in declared and TANGENT not in declared:
        values.setdefault(BINORMAL, binormals)
    return values


def _declared_element(
    channel: Channel, values: Array, storage_name: str, width: int, source: int, offset: int | None
) -> Element:
    storage = Storage(storage_name)
    if (channel == TANGENT and values.shape[1] != width and storage is not Storage.PACKED) or (
        channel not in DIRECTIONS and (values[:, width:] != fill_of(channel)[width : values.shape[1]]).any()
    ):
        width, storage = values.shape[1], Storage.FLOAT
    values = np.ascontiguousarray(widened(values, width, 0 if channel[0] is Semantic.UV else 1))
    may_round = channel in DIRECTIONS or (channel[0] in COLOUR_SEMANTICS and _fits_bytes(values))
    if storage is not Storage.FLOAT and not may_round and not holds(storage, values):
        storage, values = Storage.FLOAT, values[:, :3] if channel == POSITION else values
    return Element(channel[0], values, channel[1], storage, source, offset)


def _fits_bytes(colours: Array) -> bool:
    return bool(colours.min(initial=0) > -1e-3 and colours.max(initial=0) < 1 + 1e-3)


def _new_element(channel: Channel, values: Array, source: int) -> Element:
    # Every Ogre reads this colour type alike.
    storage = Storage.COLOUR_ABGR if channel[0] in COLOUR_SEMANTICS and _fits_bytes(values) else Storage.FLOAT
    return Element(channel[0], values, channel[1], storage, source)
