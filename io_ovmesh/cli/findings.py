"""What `ovmesh check` looks for in meshes and skeletons."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import singledispatch
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..files.lookup import ResourceFinder
from ..files.names import last_part
from ..formats.files import read_as
from ..formats.ogre.fitting import animated_semantics, has_own_buffer
from ..geometry.bad_indices import LEFT_OUT
from ..geometry.bounds import mesh_bounds
from ..geometry.weights import ENGINE_LIMIT, influence_counts
from ..model.animation import MorphTrack
from ..model.errors import OvmeshError
from ..model.mesh import Mesh, target_name
from ..model.options import ReadOptions
from ..model.report import Report
from ..model.skeleton import MOST_BONES, Skeleton
from ..model.vertices import Array, Geometry, channel_name

BOUNDS_TOLERANCE = 1e-3  # Half floats round positions after the bounds are taken.
EXPORT_AGAIN = "Correct the numbers in the XML, or export it again from its source"
THROUGH_XML = "Convert it to XML and back with ovmesh convert"


class Finding(NamedTuple):
    problem: str
    remedy: str
    is_fault: bool = True


@dataclass(frozen=True, eq=False)
class Surroundings:
    """The file under check, and the means to find those that it names."""

    path: Path
    finder: ResourceFinder
    options: ReadOptions
    folders: Sequence[Path] = ()
    """Those that are checked as a whole."""


@singledispatch
def findings_of(asset: object, around: Surroundings) -> Iterator[Finding]:
    yield from ()


def reading_findings(reading: Report, report: Report) -> Iterator[Finding]:
    """A fault for each bad index that reading left out. Its other notices go on into `report`."""
    for notice in reading:
        if notice.kind == LEFT_OUT:
            yield Finding(f"an index is out of range in {notice.subject}", "Convert it with --skip-bad-indices")
        else:
            report.warn(*notice)


def _not_finite(what: str, values: Array) -> Iterator[Finding]:
    if count := int((~np.isfinite(values)).sum()):
        yield Finding(f"{what}: {count:,} values are NaN or infinite", EXPORT_AGAIN)


def linked_file_findings(kind: str, reference: str, found: Path | None, around: Surroundings) -> Iterator[Finding]:
    if found is None:
        yield Finding(f"the {kind} {reference!r} is missing", "Put it beside the file, or pass --search-folders")
    elif found.suffix.lower() == ".xml" and around.path.suffix.lower() != ".xml":
        yield Finding(f"the {kind} {reference!r} exists only as XML", f"Run ovmesh convert on {found.name}", False)
    elif reference not in (found.name, found.stem):
        problem = f"the {kind} {reference!r} is called {found.name} on disk, so Ogre may not find it outside Windows"
        yield Finding(problem, f"Rename it, and name it as {last_part(reference)!r} alone", False)


@findings_of.register
def _mesh_findings(mesh: Mesh, around: Surroundings) -> Iterator[Finding]:
    for target, geometry in mesh.geometries().items():
        for element in geometry.elements:
            yield from _not_finite(f"{target_name(target)}, {channel_name(element.channel)}", element.values)
        yield from _weight_findings(mesh, geometry, target_name(target))
    for number, submesh in enumerate(mesh.submeshes):
        if not submesh.material:
            yield Finding(f"submesh {number} has no material name", "Give it one, such as BaseWhite", False)
        if submesh.operation.name.endswith("_LIST") and len(submesh.indices) % submesh.operation.corners:
            yield Finding(f"submesh {number} ends in an incomplete primitive", THROUGH_XML)
    for pose in mesh.poses:
        yield from _not_finite(f"pose {pose.name!r}", pose.offsets)
    for name in filter(None, (lod.mesh_name for lod in mesh.lods)):
        yield from linked_file_findings("LOD mesh", name, around.finder.find_ogre_file(name, around.path), around)
    yield from _bounds_findings(mesh)
    yield from _animation_findings(mesh)
    yield from _skeleton_link_findings(mesh, around)


def _bounds_findings(mesh: Mesh) -> Iterator[Finding]:
    if mesh.bounds is None:
        return
    stored, true = mesh.bounds, mesh_bounds(mesh)
    slack = BOUNDS_TOLERANCE * true.radius
    encloses = all(
        a <= b + slack for a, b in zip((*stored.minimum, *true.maximum), (*true.minimum, *stored.maximum), strict=True)
    )
    if not encloses:
        yield Finding("the stored bounds do not enclose the mesh, so Ogre culls it while it is in view", THROUGH_XML)
    elif mesh.next_extras is None and not stored.radius >= true.radius - slack:
        problem = f"the stored bounds' radius is {stored.radius:g}, but a vertex lies {true.radius:g} from the origin"
        yield Finding(problem, THROUGH_XML)


def _weight_findings(mesh: Mesh, geometry: Geometry, place: str) -> Iterator[Finding]:
    weights = geometry.weights
    yield from _not_finite(f"{place}, weights", weights.values)
    counts = influence_counts(weights, len(geometry))
    if not mesh.skeleton_link:
        if len(weights):
            yield Finding(f"{place} has bone weights, but the mesh names no skeleton", "Add a skeleton link")
    elif unweighted := int((counts == 0).sum()):
        effect = "follow an arbitrary bone" if len(weights) else "cannot be skinned"
        yield Finding(f"{place} has {unweighted:,} unweighted vertices, which {effect}", "Weight them in Blender")
    if crowded := int((counts > ENGINE_LIMIT).sum()):
        problem = (
            f"{place} has {crowded:,} vertices with more than {ENGINE_LIMIT} bones, of which Ogre drops the lightest"
        )
        yield Finding(problem, "Convert it with --weight-limit 4", False)


def _animation_findings(mesh: Mesh) -> Iterator[Finding]:
    tracks = [(clip, track) for clip in mesh.clips for track in clip.tracks]
    morphed = {track.target for _, track in tracks if isinstance(track, MorphTrack)}
    for target in morphed & {track.target for _, track in tracks if not isinstance(track, MorphTrack)}:
        problem = f"{target_name(target)} has both morph and pose animation, which Ogre refuses"
        yield Finding(problem, "Import and export it in Blender, which turns both into poses")
    for clip, track in tracks:
        for key in track.keys if isinstance(track, MorphTrack) else ():
            yield from _not_finite(f"animation {clip.name!r}", key.positions)
    # A converter arranges the buffers of XML itself.
    for target, moving in animated_semantics(mesh).items() if mesh.version else ():
        if target in morphed and not has_own_buffer(mesh.geometries()[target], moving):
            names = " and ".join(semantic.name.lower() for semantic in moving)
            problem = (
                f"Ogre cannot play the morph animation of {target_name(target)}: its {names} needs a buffer of its own"
            )
            yield Finding(problem, THROUGH_XML)


def _skeleton_link_findings(mesh: Mesh, around: Surroundings) -> Iterator[Finding]:
    if not mesh.skeleton_link:
        return
    found = around.finder.find_ogre_file(mesh.skeleton_link, around.path)
    yield from linked_file_findings("skeleton", mesh.skeleton_link, found, around)
    try:
        count = len(read_as(Skeleton, found, around.options, Report()).bones) if found else None
    except OvmeshError as error:
        yield Finding(f"its skeleton cannot be read: {error}", "Replace that file")
        return
    used = {int(handle) for geometry in mesh.geometries().values() for handle in np.unique(geometry.weights.bones)}
    if count is not None and (missing := sorted(handle for handle in used if handle >= count)):
        problem = f"weights name missing bones ({', '.join(map(str, missing[:8]))}); the skeleton has only {count}"
        yield Finding(problem, "Link the skeleton that the mesh was made for, or export both together")


@findings_of.register
def _skeleton_findings(skeleton: Skeleton, around: Surroundings) -> Iterator[Finding]:
    if len(skeleton.bones) > MOST_BONES:
        yield Finding(f"it has {len(skeleton.bones)} bones, and Ogre allows {MOST_BONES}", "Leave out control bones")
    for bone in skeleton.bones:
        yield from _not_finite(f"bone {bone.name!r}", np.concatenate([bone.position, bone.rotation, bone.scale]))
    for name, count in Counter(clip.name for clip in skeleton.clips).items():
        if count > 1:
            yield Finding(f"{count} clips are named {name!r}, which Ogre refuses", "Rename them in the XML")
    for clip in skeleton.clips:
        keys = [np.column_stack([t.times, t.translations, t.rotations, t.scales]).ravel() for t in clip.tracks]
        yield from _not_finite(f"clip {clip.name!r}", np.concatenate([[clip.length], *keys]))
        if len({track.bone for track in clip.tracks}) < len(clip.tracks):
            yield Finding(
                f"clip {clip.name!r} has two tracks for one bone, which Ogre refuses", "Remove one in the XML"
            )
    for link in skeleton.links:
        found = around.finder.find_ogre_file(link.skeleton, around.path)
        yield from linked_file_findings("linked skeleton", link.skeleton, found, around)
