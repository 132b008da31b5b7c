"""The rules that every model obeys, checked after reading and before writing."""

from collections import Counter

from .animation import MorphTrack, PoseTrack
from .errors import OvmeshError
from .mesh import MAX_LOD_LEVELS, Mesh, target_name
from .skeleton import Skeleton
from .vertices import POSITION, Array, Geometry, channel_name

MAX_COMPONENTS = 4


def validate_mesh(mesh: Mesh) -> None:
    """Raises where an array or a reference points outside the mesh."""
    geometries = mesh.geometries()
    for target, geometry in geometries.items():
        _validate_geometry(geometry, target_name(target))
    if len(mesh.lods) > MAX_LOD_LEVELS:
        raise OvmeshError(f"{len(mesh.lods)} levels of detail; the limit is {MAX_LOD_LEVELS}")
    counts = [len(mesh.geometry_of(submesh)) for submesh in mesh.submeshes]
    for number, submesh in enumerate(mesh.submeshes):
        _in_range(submesh.indices, counts[number], f"submesh {number}", "index")
    for level, lod in enumerate(mesh.lods, 1):
        if lod.mesh_name is None and len(lod.indices) != len(counts):
            raise OvmeshError(f"it covers {len(lod.indices)} of {len(counts)} submeshes", place=f"LOD {level}")
        for number, indices in enumerate(lod.indices):
            _in_range(indices, counts[number], f"LOD {level}, submesh {number}", "index")

    def count_of(target: int | None, place: str) -> int:
        if target not in geometries:
            raise OvmeshError(f"it moves {target_name(target)}, which has no vertices of its own", place=place)
        return len(geometries[target])

    for pose in mesh.poses:
        place = f"pose {pose.name!r}"
        _in_range(pose.vertices, count_of(pose.target, place), place, "offset")
    for clip in mesh.clips:
        place = f"animation {clip.name!r}"
        for track in clip.tracks:
            _validate_track(track, count_of(track.target, place), mesh, place)


def _validate_geometry(geometry: Geometry, place: str) -> None:
    if len(geometry) and geometry.element(POSITION) is None:
        raise OvmeshError("its vertices have no positions", place=place)
    for element in geometry.elements:
        shape = element.values.shape
        if len(shape) != 2 or shape[0] != len(geometry) or not 1 <= shape[1] <= MAX_COMPONENTS:
            cause = f"{channel_name(element.channel)} has shape {shape}, not ({len(geometry)}, 1 to 4)"
            raise OvmeshError(cause, place=place)
    _in_range(geometry.weights.vertices, len(geometry), place, "bone weight")


def _validate_track(track: PoseTrack | MorphTrack, vertex_count: int, mesh: Mesh, place: str) -> None:
    if isinstance(track, MorphTrack):
        for morph in track.keys:
            for values in (morph.positions, morph.normals):
                if values is not None and len(values) != vertex_count:
                    raise OvmeshError(f"a morph key has {len(values)} vertices, not {vertex_count}", place=place)
        return
    for key in track.keys:
        for pose, _ in key.influences:
            if not 0 <= pose < len(mesh.poses):
                raise OvmeshError(f"a key names pose {pose}, but there are only {len(mesh.poses)}", place=place)


def _in_range(indices: Array, count: int, place: str, what: str) -> None:
    if len(indices) and (indices.max() >= count or indices.min() < 0):
        first = int(((indices >= count) | (indices < 0)).argmax())
        raise OvmeshError(
            f"{what} {first} is out of range: it names vertex {indices[first]}, but there are only {count}. "
            "To leave out what uses it, read the file with --skip-bad-indices (in Python, skip_bad_indices=True)",
            place=place,
        )


def validate_skeleton(skeleton: Skeleton) -> None:
    """Raises on a repeated name, a cycle, or a reference to a bone that is not there."""
    handles = range(len(skeleton.bones))
    for name, count in Counter(bone.name for bone in skeleton.bones).items():
        if count > 1 and name:
            raise OvmeshError(f"{count} bones have this name, which Ogre refuses", place=f"bone {name!r}")
    for bone in skeleton.bones:
        if bone.parent is not None and bone.parent not in handles:
            raise OvmeshError(f"its parent, handle {bone.parent}, does not exist", place=f"bone {bone.name!r}")
    skeleton.parents_first()
    for clip in skeleton.clips:
        for track in clip.tracks:
            if track.bone not in handles:
                raise OvmeshError(f"it moves bone {track.bone}, which does not exist", place=f"clip {clip.name!r}")
