"""Compares what the engine will play with what Blender shows, and names what differs."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import bpy
import numpy as np

from ....geometry.axes import transform
from ....geometry.vectors import lengths
from ....model.report import Report
from ....model.vertices import Array
from ...common import access
from ...common.dependencies import follows_time, is_animated
from ...common.selection import armature_modifiers
from ..mesh.evaluation import MeshInstance
from .probe import Observation, Probe
from .skeleton import FileSkeleton

FOLLOWING_MODIFIERS = ("HOOK", "SURFACE_DEFORM", "MESH_DEFORM", "CLOTH", "SOFT_BODY", "CORRECTIVE_SMOOTH")
COPYING_MODIFIERS = ("MIRROR", "ARRAY")
OTHER_FACES = "No engine file can hold faces that come and go, so these keep the ones that they have now"
STAYS_VISIBLE = "These stay visible in the engine where their animation hides them"
STILL_SETTINGS = "No engine file can hold keys on lights, cameras, materials or the world, so these do not change"
RIGID_BODIES = "Rigid bodies stand still until Object > Rigid Body > Bake to Keyframes has been run on them"

Player = Callable[[float], Callable[[int], Array]]
"""For a time, gives a function that returns where the engine has the compared vertices of an instance."""


def keeps_faces(seen: Observation, number: int) -> bool:
    shown = [one for one in seen.of(number) if one.visible]
    return all(one.points is not None and one.faces == shown[0].faces for one in shown)


def measure_errors(probe: Probe, seen: Observation, play: Player) -> dict[int, Array]:
    """Returns how far each compared vertex strays at worst, for the instances of which one strays too far."""
    errors = {n: np.zeros(len(probe.compared[n])) for n in seen.numbers if keeps_faces(seen, n)}
    for time, moment in zip(seen.times.tolist(), seen.moments, strict=False):
        played = play(time)
        for number, shown in moment.items():
            if number in errors and shown.visible and shown.points is not None:
                errors[number] = np.fmax(
                    errors[number], lengths(played(number) - transform(shown.matrix, shown.points))
                )
    return {number: found for number, found in errors.items() if found.max() > probe.limit}


def report_errors(probe: Probe, seen: Observation, errors: dict[int, Array], kind: str, report: Report) -> None:
    worst: dict[str, float] = {}
    for number, found in errors.items():
        name = probe.instances[number].name
        worst[name] = max(worst.get(name, 0), found.max() / probe.size)
    for name, share in worst.items():
        report.warn(kind, f"{name} in {seen.source.name} by {100 * share:.2g}% of the model's size")


def find_unhidden(probe: Probe, seen: Observation, bones: FileSkeleton | None) -> list[int]:
    """Returns the instances that a clip hides at times, and that have neither a node nor a bone to do so."""
    with_bone = bones.object_bones if bones else {}
    return [
        number
        for number in (seen.numbers if probe.anchor else ())
        if sum(shown.visible for shown in seen.of(number)) < len(seen.moments)
        and (probe.instances[number].owner, probe.instances[number].path) not in with_bone
    ]


def report_other_changes(probe: Probe, seen: Observation, unhidden: list[int], report: Report) -> None:
    """Names the meshes whose faces change, and those that Blender hides and the engine does not."""
    changed = {probe.instances[number].name for number in seen.numbers if not keeps_faces(seen, number)}
    for name in sorted(changed | {obj.name for obj in seen.newcomers}):
        report.warn(OTHER_FACES, f"{name} in {seen.source.name}")
    for name in dict.fromkeys(probe.instances[number].name for number in unhidden):
        report.warn(STAYS_VISIBLE, f"{name} in {seen.source.name}")


def report_unchecked_skins(instances: Iterable[MeshInstance], report: Report) -> None:
    """Names what is known to bend a skin otherwise than weights do, for a rig that has no clips to measure that in."""
    kind = "The engine only blends bones by their weights, and will not show"
    for instance in instances:
        modifiers, name = armature_modifiers(instance.owner), instance.name
        report.warn(kind, f"the second Armature modifier of {name}", len(modifiers) > 1)
        for modifier in modifiers[:1]:
            report.warn(kind, f"Preserve Volume on {name}", modifier.use_deform_preserve_volume)
            report.warn(kind, f"bone envelopes on {name}", modifier.use_bone_envelopes)
            report.warn(kind, f"the Armature modifier's vertex group on {name}", bool(modifier.vertex_group))
            for bone in (bone for bone in modifier.object.data.bones if bone.bbone_segments > 1):
                report.warn(kind, f"the bend of {bone.name}", bone.name in instance.group_names)
        stack = [modifier for modifier in instance.owner.modifiers if modifier.show_viewport]
        after = stack[stack.index(modifiers[0]) :] if modifiers and modifiers[0] in stack else []
        for modifier in stack:
            follows = modifier.type in FOLLOWING_MODIFIERS or (modifier.type in COPYING_MODIFIERS and modifier in after)
            report.warn(kind, f"how {modifier.name} moves {name} with the pose", follows)
        report.warn(kind, f"how {name} follows a vertex", instance.owner.parent_type.startswith("VERTEX"))


def has_keyed_settings(block: Any) -> bool:
    return any(is_animated(part) or follows_time(part) for part in _with_node_trees(block))


def report_keyed_settings(
    blocks: Iterable[Any], report: Report, is_keyed: Callable[[Any], bool] = has_keyed_settings
) -> None:
    """Names the lights, cameras, materials and worlds that are animated."""
    for block in dict.fromkeys(filter(None, blocks)):
        report.warn(STILL_SETTINGS, block.name, is_keyed(block))


def report_rigid_bodies(objects: Iterable[bpy.types.Object], report: Report) -> None:
    """Names the objects that the rigid body world moves, which runs only in the user's own scene."""
    world = access.scene().rigidbody_world
    for obj in objects if world and world.enabled else ():
        body = obj.rigid_body
        report.warn(
            RIGID_BODIES, obj.name, bool(body and body.type == "ACTIVE" and body.enabled and not body.kinematic)
        )


def _with_node_trees(block: Any) -> Iterator[Any]:
    yield block
    holders = block.nodes if isinstance(block, bpy.types.NodeTree) else [block]
    for tree in {tree for holder in holders if (tree := getattr(holder, "node_tree", None))}:
        yield from _with_node_trees(tree)
