"""The levels of detail of a file's objects: those that the user made or imported, or else simplified ones."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import bpy

from ....formats.ogre.binary.lod_chunks import is_by_distance
from ....formats.ogre.binary.next_reader import RADII_PER_LEVEL
from ....geometry.bounds import mesh_bounds
from ....model.errors import OvmeshError
from ....model.mesh import Lod, Mesh
from ...common.arrays import read_attribute
from ...common.mesh_metadata import BASE_CORNERS, content_checksum, weight_sum
from ...common.properties import settings_of
from .evaluation import Evaluator, MeshInstance
from .extraction import group_by_slot


@dataclass
class LodExport:
    value: float
    """0 where the export's spacing decides."""
    instances: list[MeshInstance] = field(default_factory=list)
    own_file: str = ""


def gather_lods(
    instances: Mapping[bpy.types.Object, list[MeshInstance]],
    level_objects: Mapping[bpy.types.Object, Mapping[int, bpy.types.Object]],
    evaluator: Evaluator,
) -> list[LodExport]:
    """Gathers the levels of detail. An object that lacks a level goes on showing its last."""
    own = {obj: level_objects.get(obj, {}) for obj in instances}
    numbers = sorted({number for levels in own.values() for number in levels})
    for obj, found in instances.items():
        kind = "The mesh came with levels of detail, but has no NAME_LOD_1 objects; they were left out"
        evaluator.report.warn(
            kind,
            obj.name,
            bool(found[0].metadata.level_count and not own[obj] and not evaluator.options.generated_lods),
        )
    if not numbers:
        ratios = [evaluator.options.lod_ratio**number for number in range(1, evaluator.options.generated_lods + 1)]
        base = [instance for found in instances.values() for instance in found]
        return [LodExport(0, level) for level in _simplify(base, ratios, evaluator)]
    rigs = {level: evaluator.armatures[obj] for obj in own if obj in evaluator.armatures for level in own[obj].values()}
    without_shapes = replace(evaluator, armatures=rigs, options=replace(evaluator.options, shape_keys=False))
    evaluated = without_shapes.instances([level for levels in own.values() for level in levels.values()])
    shown, result = dict(instances), []
    for number in numbers:
        members = {obj: levels[number] for obj, levels in own.items() if number in levels}
        for obj, level in members.items():
            followed = _follow_base(instances[obj], level, evaluated[level], evaluator)
            shown[obj] = followed or _move_to_base(evaluated[level], level, obj)
        settings = settings_of(next(iter(members.values())))
        result.append(
            LodExport(
                settings.lod_value, [instance for found in shown.values() for instance in found], settings.lod_file
            )
        )
    return result


def _follow_base(
    base: list[MeshInstance], level: bpy.types.Object, own: list[MeshInstance], evaluator: Evaluator
) -> list[MeshInstance] | None:
    """Applies the base's edits to an imported level that the user has left alone; None for any other."""
    first, report = base[0], evaluator.report
    if not (own and own[0].source and first.metadata.level_count):
        return None
    record, data = own[0].metadata.level, own[0].source
    untouched = level.matrix_local.is_identity and all(modifier.type == "ARMATURE" for modifier in level.modifiers)
    if record and own[0].group_names:
        untouched = untouched and math.isclose(record[1], weight_sum(own[0].group_weights), rel_tol=1e-9)
    if not (record and untouched and record[0] == content_checksum(data)) or settings_of(level).lod_file:
        stale = own[0].surface.as_imported and not first.surface.as_imported
        report.warn("These levels of detail do not follow the edits of their mesh", level.name, stale)
        return None
    corners, faces = read_attribute(data, BASE_CORNERS, "INT", "CORNER"), first.surface.faces
    if faces and faces[0] == record[2] and corners is not None and corners.min() >= 0:
        loose = {key: rows for key, rows in first.surface.parts.items() if key[1] < 3}
        parts = group_by_slot(faces[1][corners].reshape(-1, 3), faces[2][corners[::3]]) | loose
        return [replace(first, surface=replace(first.surface, parts=parts)), *base[1:]]
    if first.surface.as_imported:
        return None
    report.warn("The faces of the mesh were edited, so its imported levels of detail were decimated anew", level.name)
    return _simplify(base, [min(record[3], 0.999)], evaluator)[0]


def _simplify(instances: list[MeshInstance], ratios: list[float], evaluator: Evaluator) -> list[list[MeshInstance]]:
    if not ratios:
        return []
    from .generated_lods import generate_levels  # A plain export is spared loading it.

    levels = evaluator.derive(instances, ratios, lambda: generate_levels(instances, ratios, evaluator.options))
    return [
        [replace(one, surface=replace(one.surface, parts=parts)) for one, parts in zip(instances, level, strict=True)]
        for level in levels
    ]


def _move_to_base(instances: list[MeshInstance], level: bpy.types.Object, base: bpy.types.Object) -> list[MeshInstance]:
    """Artists set levels out side by side; each stands at its own origin as the base does at its."""
    if level.parent == base or not instances:
        return instances
    placed = [replace(instance, matrix=instance.matrix.copy()) for instance in instances]
    for instance in placed:
        instance.matrix[:3, 3] += base.matrix_world.translation - level.matrix_world.translation
    return placed


def set_lods(mesh: Mesh, levels: Sequence[LodExport], spacing: float) -> None:
    """Gives the mesh's generated levels their values, and puts the manual ones between them."""
    if not levels:
        return
    generated = iter(mesh.lods)
    lods: list[Lod] = []
    spacing = spacing or mesh_bounds(mesh).radius * RADII_PER_LEVEL
    by_distance = is_by_distance(mesh.lod_strategy)
    for level in levels:
        last = lods[-1].value if lods else 0
        value = level.value or (last + spacing if by_distance else last / 4)
        if lods and (value < last if by_distance else value > last):
            order = "farther" if by_distance else "at fewer pixels"
            raise OvmeshError(f"level of detail {len(lods) + 1} must start {order} than the one before, at {last:g}")
        lods.append(Lod(value, mesh_name=level.own_file) if level.own_file else replace(next(generated), value=value))
    mesh.lods = lods
