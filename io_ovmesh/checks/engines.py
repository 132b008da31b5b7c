"""The rules for whether one engine loads and plays a file."""

from collections.abc import Iterator

from ..formats.ogre.binary.lod_chunks import is_by_distance
from ..formats.ogre.codec import read_ogre_file
from ..formats.ogre.element_limits import known_types
from ..formats.ogre.element_types import type_of
from ..formats.ogre.material.script_index import FoundDefinition, script_index_of
from ..formats.ogre.material.to_material import to_material
from ..formats.ogre.skeleton_limits import find_scale_rule
from ..formats.ogre.versions import BEFORE_SKELETON_1_80, VERSIONS
from ..geometry.scale_rules import depends_on_scale_rule
from ..model.engines import Engine
from ..model.errors import OvmeshError
from ..model.material import BUILT_IN, Datablock, MaterialLibrary
from ..model.mesh import Mesh, target_name
from ..model.report import Report
from ..model.skeleton import Skeleton
from ..model.vertices import BLEND_SEMANTICS, NORMAL, Semantic, Storage, channel_name
from .issues import CheckContext, Issue

CONVERT = "Convert it with this --target"
EXPORT = "Import it into Blender, and export it with this target"


def check_for_engine(asset: object, engine: Engine, context: CheckContext) -> Iterator[Issue]:
    if isinstance(asset, Mesh):
        yield from _check_mesh(asset, engine)
        yield from _check_elements(asset, engine)
        yield from _check_mesh_materials(asset, engine, context)
        found = asset.skeleton_link and context.finder.find_ogre_file(asset.skeleton_link, context.path)
        try:
            asset = found and read_ogre_file(found, context.options.encoding)
        except OvmeshError:
            return  # The rules for links name it.
    if isinstance(asset, Skeleton):
        yield from _check_skeleton(asset, engine, context)
    elif isinstance(asset, MaterialLibrary):
        script_index = script_index_of(context.finder, context.options.encoding)
        for definition in script_index.resolve_all(script_index.script(context.path)):
            yield from _check_definition(definition, engine)


def _check_mesh(mesh: Mesh, engine: Engine) -> Iterator[Issue]:
    if mesh.version and mesh.version not in engine.mesh_versions:
        yield Issue(f"{engine.name} does not load version {mesh.version}", CONVERT)
    if not engine.plays_pose_normals and any(pose.normals is not None for pose in mesh.poses):
        yield Issue(f"{engine.name} stops at animated poses that have normals", CONVERT)
    if not engine.reads_texture_aliases and any(submesh.texture_aliases for submesh in mesh.submeshes):
        yield Issue(f"{engine.name} has no texture aliases", "Name the textures in the material, and convert it")
    if not engine.plays_base_keys and any(clip.base_key for clip in mesh.clips):
        yield Issue(f"{engine.name} ignores the base keys of pose animations", CONVERT)
    if engine.uses_hlms and mesh.lods and not is_by_distance(mesh.lod_strategy):
        yield Issue(f"{engine.name} takes its levels' pixel counts for distances", CONVERT)


def _check_elements(mesh: Mesh, engine: Engine) -> Iterator[Issue]:
    if (version := VERSIONS.get(mesh.version or "")) is None:
        return
    for target, geometry in mesh.geometries().items():
        rebuilt = {element.source for element in geometry.elements if element.semantic in BLEND_SEMANTICS}
        for element in (element for element in geometry.elements if element.semantic not in BLEND_SEMANTICS):
            what = f"{target_name(target)}, {channel_name(element.channel)}"
            if (
                element.storage is not Storage.QTANGENT
                and type_of(element) not in known_types(version, engine).values()
            ):
                yield Issue(f"{what}: {engine.name} does not know its type, {element.storage.value}", CONVERT)
            if not version.next_layout and element.source in rebuilt and len(geometry.weights):
                yield Issue(f"{what}: it lies in the buffer of the weights, which Ogre rebuilds", CONVERT)
            if version.next_layout and element.storage is Storage.COLOUR_ARGB:
                yield Issue(f"{what}: {engine.name} swaps red and blue of ARGB colours", CONVERT)
            if engine.uses_hlms and element.channel == NORMAL and element.values.shape[1] == 4:
                yield Issue(f"{what}: {engine.name} takes four components for a QTangent", CONVERT)


def _check_mesh_materials(mesh: Mesh, engine: Engine, context: CheckContext) -> Iterator[Issue]:
    script_index = script_index_of(context.finder, context.options.encoding)
    for submesh in mesh.submeshes:
        name, geometry = submesh.material, mesh.geometry_of(submesh)
        if engine.uses_hlms and name in BUILT_IN:
            yield Issue(f"{engine.name} has no material {name!r}", CONVERT)
        if (found := script_index.find(("material", name), context.path, Report())) is None:
            continue
        yield from _check_definition(found, engine)
        if engine.uses_hlms and isinstance(found.definition, Datablock):
            textures = to_material(found, script_index, context.path).textures()
            sets = {element.index for element in geometry.elements if element.semantic is Semantic.UV}
            if any(texture.uv_set not in sets for texture in textures.values()):
                yield Issue(
                    f"{engine.name} drops the material {name!r}, as the mesh lacks the UVs of a texture", EXPORT
                )
            elif "normal" in textures and geometry.tangents is None:
                yield Issue(f"{engine.name} drops the material {name!r}, as its normal map has no tangents", CONVERT)


def _check_definition(found: FoundDefinition, engine: Engine) -> Iterator[Issue]:
    definition = found.definition
    if isinstance(definition, Datablock) or definition.keyword == "hlms":
        if not engine.uses_hlms:
            yield Issue(f"{engine.name} does not read {definition.name!r}, which is for Ogre-Next", EXPORT)
        return
    words = {word for statement in definition.walk() for word in (statement.keyword, *statement.values[:1])}
    if engine.uses_hlms and definition.keyword == "material" and not words & {"vertex_program_ref"}:
        yield Issue(f"{engine.name} cannot draw {definition.name!r}, a material with no shaders", EXPORT)
    for word in words.intersection(engine.unknown_script_words):
        yield Issue(f"{engine.name} does not know {word}, and so draws {definition.name!r} wrongly", EXPORT)


def _check_skeleton(skeleton: Skeleton, engine: Engine, context: CheckContext) -> Iterator[Issue]:
    if skeleton.version == "1.80" and engine.mesh_versions[-1] in BEFORE_SKELETON_1_80:
        yield Issue(f"{engine.name} does not load skeleton version 1.80", CONVERT)
    if skeleton.links and not engine.plays_links:
        yield Issue(f"{engine.name} does not play the clips of linked skeletons", CONVERT)
    for clip in skeleton.clips:
        if clip.base_key and not engine.plays_base_keys:
            yield Issue(f"{engine.name} ignores the base key of {clip.name!r}", CONVERT)
        if clip.length <= 0 < engine.shortest_clip:
            yield Issue(f"the skin vanishes in {engine.name} during {clip.name!r}, which has no length", CONVERT)
    moving = ((clip, track) for clip in skeleton.clips for track in clip.tracks if len(track.times) > 1)
    early = dict.fromkeys(clip.name for clip, track in moving if track.times.max() < clip.length * (1 - 1e-4))
    if early and not engine.holds_last_key:
        problem = f"tracks of {', '.join(list(early)[:8])} end early, and {engine.name} blends back to their first key"
        yield Issue(problem, "If they are to hold their last pose, as in Ogre 14, key it at the clip's end", False)
    if depends_on_scale_rule(skeleton):
        made_for = find_scale_rule(skeleton, lambda path: read_ogre_file(path, context.options.encoding))
        if made_for not in (None, engine.scales_by_matrix):
            problem = f"{engine.name} stretches its unevenly scaled bones along other axes than its meshes' engine"
            yield Issue(problem, CONVERT)
