"""The rules for what a mesh or skeleton holds."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from ..formats.ogre.version_limits import animated_semantics, has_own_buffer
from ..geometry.bounds import mesh_bounds
from ..geometry.weights import ENGINE_LIMIT, influence_counts
from ..model.animation import MorphTrack
from ..model.mesh import Mesh, target_name
from ..model.report import Report
from ..model.skeleton import MAX_BONES, Skeleton
from ..model.vertices import Array, Geometry, channel_name
from .issues import Issue

BOUNDS_TOLERANCE = 1e-3  # Half floats round positions after the bounds are taken.
EXPORT_AGAIN = "Correct the numbers in the XML, or export it again from its source"
THROUGH_XML = "Convert it to XML and back with ovmesh convert"


def report_faults(asset: Mesh | Skeleton, name: str, report: Report) -> None:
    """Warns of each fault in what is about to be exported."""
    for issue in check_content(asset):
        if issue.is_fault:
            report.warn("The engine will not take these as they are", f"{name}: {issue.problem}")


def check_content(asset: object) -> Iterator[Issue]:
    if isinstance(asset, Mesh):
        yield from _check_mesh(asset)
    elif isinstance(asset, Skeleton):
        yield from _check_skeleton(asset)


def _check_mesh(mesh: Mesh) -> Iterator[Issue]:
    for target, geometry in mesh.geometries().items():
        for element in geometry.elements:
            yield from _check_finite(f"{target_name(target)}, {channel_name(element.channel)}", element.values)
        yield from _check_weights(mesh, geometry, target_name(target))
    for number, submesh in enumerate(mesh.submeshes):
        if not submesh.material:
            yield Issue(f"submesh {number} has no material name", "Give it one, such as BaseWhite", False)
        if submesh.operation.name.endswith("_LIST") and len(submesh.indices) % submesh.operation.corners:
            yield Issue(f"submesh {number} ends in an incomplete primitive", THROUGH_XML)
        if len(submesh.indices) and any(lod.indices and not len(lod.indices[number]) for lod in mesh.lods):
            yield Issue(f"submesh {number} is empty in a level of detail, at which Ogre throws", THROUGH_XML)
    for pose in mesh.poses:
        yield from _check_finite(f"pose {pose.name!r}", pose.offsets)
    yield from _check_bounds(mesh)
    yield from _check_animation(mesh)


def _check_bounds(mesh: Mesh) -> Iterator[Issue]:
    if mesh.bounds is None:
        return
    stored, true = mesh.bounds, mesh_bounds(mesh)
    slack = BOUNDS_TOLERANCE * true.radius
    pairs = zip((*stored.minimum, *true.maximum), (*true.minimum, *stored.maximum), strict=True)
    if not all(lower <= upper + slack for lower, upper in pairs):
        yield Issue("the stored bounds do not enclose the mesh, so Ogre culls it while it is in view", THROUGH_XML)
    elif mesh.next_extras is None and not stored.radius >= true.radius - slack:
        problem = f"the stored bounds' radius is {stored.radius:g}, but a vertex lies {true.radius:g} from the origin"
        yield Issue(problem, THROUGH_XML)


def _check_weights(mesh: Mesh, geometry: Geometry, place: str) -> Iterator[Issue]:
    weights = geometry.weights
    if not (len(weights) or mesh.skeleton_link):
        return
    yield from _check_finite(f"{place}, weights", weights.values)
    counts = influence_counts(weights, len(geometry))
    if not mesh.skeleton_link:
        if len(weights):
            yield Issue(f"{place} has bone weights, but the mesh names no skeleton", "Add a skeleton link")
    elif unweighted := int((counts == 0).sum()):
        effect = "follow an arbitrary bone" if len(weights) else "cannot be skinned"
        yield Issue(f"{place} has {unweighted:,} unweighted vertices, which {effect}", "Weight them in Blender")
    if crowded := int((counts > ENGINE_LIMIT).sum()):
        problem = (
            f"{place} has {crowded:,} vertices with more than {ENGINE_LIMIT} bones, of which Ogre drops the lightest"
        )
        yield Issue(problem, "Convert it with --weight-limit 4", False)


def _check_animation(mesh: Mesh) -> Iterator[Issue]:
    tracks = [(clip, track) for clip in mesh.clips for track in clip.tracks]
    morphed = {track.target for _, track in tracks if isinstance(track, MorphTrack)}
    for target in morphed & {track.target for _, track in tracks if not isinstance(track, MorphTrack)}:
        problem = f"{target_name(target)} has both morph and pose animation, which Ogre refuses"
        yield Issue(problem, "Import and export it in Blender, which turns both into poses")
    for clip, track in tracks:
        for key in track.keys if isinstance(track, MorphTrack) else ():
            yield from _check_finite(f"animation {clip.name!r}", key.positions)
    # A converter arranges the buffers of XML itself.
    for target, moving in animated_semantics(mesh).items() if mesh.version else ():
        if target in morphed and not has_own_buffer(mesh.geometries()[target], moving):
            names = " and ".join(semantic.name.lower() for semantic in moving)
            problem = (
                f"Ogre cannot play the morph animation of {target_name(target)}: its {names} needs a buffer of its own"
            )
            yield Issue(problem, THROUGH_XML)


def _check_skeleton(skeleton: Skeleton) -> Iterator[Issue]:
    if len(skeleton.bones) > MAX_BONES:
        yield Issue(f"it has {len(skeleton.bones)} bones, and Ogre allows {MAX_BONES}", "Leave out control bones")
    for bone in skeleton.bones:
        yield from _check_finite(f"bone {bone.name!r}", np.concatenate([bone.position, bone.rotation, bone.scale]))
    for name, count in Counter(clip.name for clip in skeleton.clips).items():
        if count > 1:
            yield Issue(f"{count} clips are named {name!r}, which Ogre refuses", "Rename them in the XML")
    for clip in skeleton.clips:
        keys = [np.column_stack([t.times, t.translations, t.rotations, t.scales]).ravel() for t in clip.tracks]
        yield from _check_finite(f"clip {clip.name!r}", np.concatenate([[clip.length], *keys]))
        if len({track.bone for track in clip.tracks}) < len(clip.tracks):
            yield Issue(f"clip {clip.name!r} has two tracks for one bone, which Ogre refuses", "Remove one in the XML")


def _check_finite(what: str, values: Array) -> Iterator[Issue]:
    if count := values.size - np.count_nonzero(np.isfinite(values)):
        yield Issue(f"{what}: {count:,} values are NaN or infinite", EXPORT_AGAIN)
