"""Fits a mesh to what a binary version or XML can hold, and reports what that costs."""

import math
from dataclasses import replace

from ...geometry.bounds import mesh_bounds
from ...geometry.derived_data import drop_stale_data
from ...geometry.edge_lists import build_edge_lists, can_store_edge_lists
from ...geometry.keyframes import without_pose_base_keys
from ...geometry.reindex import unshare_geometry, with_geometries
from ...geometry.vertex_layout import POSITION_AND_NORMAL, split_into_two_buffers
from ...model.animation import MorphTrack, PoseTrack
from ...model.choices import EdgeLists, VertexLayout
from ...model.mesh import Mesh, narrowest
from ...model.options import WriteOptions
from ...model.report import Report
from ...model.vertices import Array, Geometry, Semantic
from .binary.lod_chunks import is_by_distance
from .element_limits import as_floats, limit_elements_to_version, limit_elements_to_xml
from .versions import BEFORE_SKELETON_1_80, SHADOW_COPY_LEFT_OUT, VERSIONS, LodLayout, MeshVersion

FOCAL_PIXELS = 1304  # A screen 1,080 pixels high, with Ogre's default 45 degree view.
SCREEN_PIXELS = 1920 * 1080
MAX_XML_LOD_FACES = 0xFFFF


def _with_unsigned_indices(mesh: Mesh) -> Mesh:
    def unsigned(indices: Array) -> Array:
        is_stored_type = indices.dtype.kind == "u" and indices.itemsize in (2, 4)
        return indices.ravel() if is_stored_type else narrowest(indices.ravel())

    return replace(
        mesh,
        submeshes=[replace(submesh, indices=unsigned(submesh.indices)) for submesh in mesh.submeshes],
        lods=[replace(lod, indices=list(map(unsigned, lod.indices))) for lod in mesh.lods],
    )


def limit_to_xml(mesh: Mesh, report: Report) -> Mesh:
    if mesh.edge_lists:
        report.warn("XML holds no edge lists; --edge-lists build makes them again")
    if mesh.next_extras and mesh.next_extras.shadow_mesh:
        report.warn(SHADOW_COPY_LEFT_OUT)
    mesh = _with_unsigned_indices(mesh)
    indexed = sum(s.operation.corners < 3 and len(s.indices) > 0 for s in mesh.submeshes)
    report.warn("Indices of lines and points are written, but OgreXMLConverter ignores them", count=indexed)
    long_levels = sum(len(indices) // 3 > MAX_XML_LOD_FACES for lod in mesh.lods for indices in lod.indices)
    report.warn("OgreXMLConverter cuts levels of detail of over 65,535 faces; convert with ovmesh", count=long_levels)
    if any(isinstance(track, MorphTrack) for clip in mesh.clips for track in clip.tracks):
        mesh = with_buffers_for_animation(mesh, skinned_too=False)  # OgreXMLConverter does not see to it for morphs.
    return with_geometries(mesh, lambda _, geometry: limit_elements_to_xml(geometry, report))


def limit_to_version(mesh: Mesh, version: MeshVersion, byte_order: str, options: WriteOptions, report: Report) -> Mesh:
    mesh = _with_unsigned_indices(mesh)
    if version.next_layout:
        mesh = unshare_geometry(_without_what_next_lacks(mesh, report))
    elif mesh.next_extras and mesh.next_extras.shadow_mesh:
        report.warn(SHADOW_COPY_LEFT_OUT)
    if not version.animated_normals:
        mesh = _without_animated_normals(mesh, version, report)
    engine = options.resolved.engine
    plays_base_keys = version.name not in BEFORE_SKELETON_1_80 and (engine is None or engine.plays_base_keys)
    if not plays_base_keys and any(clip.base_key for clip in mesh.clips):
        report.warn(f"Version {version.name} holds no base keys, so they were applied to the keys")
        mesh = replace(mesh, clips=without_pose_base_keys(mesh.clips))
    mesh = with_geometries(mesh, lambda _, g: limit_elements_to_version(g, mesh, version, byte_order, options, report))
    source = VERSIONS.get(mesh.version or "")
    is_unarranged = source is None or source.next_layout
    if options.vertex_layout == VertexLayout.ENGINE:
        if mesh.poses or mesh.clips:
            report.warn("Ogre cannot play poses or morphs from the one buffer of the engine layout")
    elif not version.next_layout and (is_unarranged or engine):
        mesh = with_buffers_for_animation(mesh, skinned_too=is_unarranged)
    if (options.half_floats or options.qtangents) and not version.next_layout:
        from .element_packing import pack_elements

        mesh = pack_elements(mesh, options, report)
    mesh = _limit_lods(drop_stale_data(mesh), version, report)
    if engine and engine.uses_hlms:
        mesh = _with_lod_distances(mesh, engine.name, report)
    return _with_edge_lists(mesh, version, options, report)


def animated_semantics(mesh: Mesh) -> dict[int | None, tuple[Semantic, ...]]:
    """Returns, for each geometry that poses or morphs move, what Ogre needs alone in one buffer."""
    moving: dict[int | None, tuple[Semantic, ...]] = {pose.target: POSITION_AND_NORMAL for pose in mesh.poses}
    for track in (track for clip in mesh.clips for track in clip.tracks):
        if isinstance(track, MorphTrack) and track.keys:
            moving[track.target] = POSITION_AND_NORMAL[: 1 if track.keys[0].normals is None else 2]
    return moving


def has_own_buffer(geometry: Geometry, moving: tuple[Semantic, ...]) -> bool:
    buffers = [[element.semantic for element in buffer] for buffer in geometry.buffers().values()]
    return [semantic for semantic in moving if geometry.element((semantic, 0))] in buffers


def with_own_buffer(geometry: Geometry, moving: tuple[Semantic, ...] = POSITION_AND_NORMAL) -> Geometry:
    """Returns the geometry with what animation changes as floats, alone in a buffer."""
    elements = [as_floats(e, Report()) if e.semantic in moving else e for e in geometry.elements]
    geometry = geometry.with_elements(elements)
    return geometry if has_own_buffer(geometry, moving) else split_into_two_buffers(geometry, moving)


def with_buffers_for_animation(mesh: Mesh, skinned_too: bool = True) -> Mesh:
    """Gives skinned, posed and morphed geometry the vertex buffers that Ogre can animate."""
    animated = animated_semantics(mesh)

    def arrange(target: int | None, geometry: Geometry) -> Geometry:
        moving = animated.get(target, POSITION_AND_NORMAL if skinned_too and mesh.skeleton_link else None)
        return geometry if moving is None else with_own_buffer(geometry, moving)

    return with_geometries(mesh, arrange)


def _without_what_next_lacks(mesh: Mesh, report: Report) -> Mesh:
    for what, count in {
        "poses": len(mesh.poses),
        "pose and morph animations": len(mesh.clips),
        "manual levels of detail": sum(lod.mesh_name is not None for lod in mesh.lods),
        "edge lists": bool(mesh.edge_lists),
        "texture aliases": sum(len(submesh.texture_aliases) for submesh in mesh.submeshes),
        "extreme points": sum(submesh.extremes is not None for submesh in mesh.submeshes),
    }.items():
        report.warn("Left out, since version 2.1 cannot hold them (Ogre-Next also loads 1.100)", what, count)
    return replace(mesh, poses=[], clips=[], edge_lists=None, lods=[lod for lod in mesh.lods if lod.mesh_name is None])


def _without_morph_normals(track: PoseTrack | MorphTrack) -> PoseTrack | MorphTrack:
    if isinstance(track, MorphTrack):
        return MorphTrack(track.target, [replace(key, normals=None) for key in track.keys])
    return track


def _without_animated_normals(mesh: Mesh, version: MeshVersion, report: Report) -> Mesh:
    morphs = [key for clip in mesh.clips for t in clip.tracks if isinstance(t, MorphTrack) for key in t.keys]
    if all(pose.normals is None for pose in mesh.poses) and all(key.normals is None for key in morphs):
        return mesh
    report.warn(f"Version {version.name} holds no normals in poses and morphs; they were left out")
    poses = [replace(pose, normals=None) for pose in mesh.poses]
    clips = [replace(clip, tracks=list(map(_without_morph_normals, clip.tracks))) for clip in mesh.clips]
    return with_buffers_for_animation(replace(mesh, poses=poses, clips=clips), skinned_too=False)


def _limit_lods(mesh: Mesh, version: MeshVersion, report: Report) -> Mesh:
    if version.lod_layout is LodLayout.MIXED or not mesh.lods:
        return mesh
    generated = [lod for lod in mesh.lods if lod.mesh_name is None]
    if 0 < len(generated) < len(mesh.lods):
        kind = f"Version {version.name} cannot mix manual and generated levels of detail; the manual ones were left out"
        report.warn(kind, count=len(mesh.lods) - len(generated))
        mesh = replace(mesh, lods=generated, edge_lists=[] if mesh.edge_lists else mesh.edge_lists)
    if is_by_distance(mesh.lod_strategy):
        return mesh
    pixels = SCREEN_PIXELS if mesh.lod_strategy.startswith("screen_ratio") else 1
    if version.lod_layout is LodLayout.ONE_KIND:
        if pixels > 1:
            report.warn("Shares of the screen in levels of detail became pixel counts for a 1080p screen")
        return replace(mesh, lods=[replace(lod, value=lod.value * pixels) for lod in mesh.lods])
    return _with_lod_distances(mesh, f"Version {version.name}", report)


def _with_lod_distances(mesh: Mesh, who: str, report: Report) -> Mesh:
    if not mesh.lods or is_by_distance(mesh.lod_strategy):
        return mesh
    report.warn(f"{who} switches detail by distance only; distances were derived for a 1080p screen")
    pixels = SCREEN_PIXELS if mesh.lod_strategy.startswith("screen_ratio") else 1
    reach = (mesh.bounds or mesh_bounds(mesh)).radius * FOCAL_PIXELS * math.sqrt(math.pi)
    lods = [replace(lod, value=reach / math.sqrt(max(lod.value * pixels, 1))) for lod in mesh.lods]
    return replace(mesh, lods=lods, lod_strategy="distance_sphere")


def _with_edge_lists(mesh: Mesh, version: MeshVersion, options: WriteOptions, report: Report) -> Mesh:
    stored, is_automatic = mesh.edge_lists, options.edge_lists == EdgeLists.AUTO
    if options.edge_lists == EdgeLists.NONE or version.next_layout or (stored is None and is_automatic):
        return replace(mesh, edge_lists=None)
    lacks_ranges = any(group.triangle_range is None for level in stored or () for group in level.groups)
    if stored and is_automatic and not (lacks_ranges and version.full_edge_lists):
        return mesh
    if not can_store_edge_lists(mesh):
        report.warn("No edge lists were written: they need indexed triangles, and own vertices before shared ones")
        return replace(mesh, edge_lists=None)
    return replace(mesh, edge_lists=build_edge_lists(mesh))
