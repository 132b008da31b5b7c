"""Fits a skeleton to what its version holds and its engine plays, and reports what that costs."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ...files.names import fold, last_part
from ...files.resource_finder import ResourceFinder
from ...files.suffixes import MESH_SUFFIXES, stem_of
from ...geometry.keyframes import playable_clips, without_base_keys
from ...geometry.scale_rules import convert_scale_rule, depends_on_scale_rule
from ...model.engines import Engine, is_next_version
from ...model.errors import OvmeshError
from ...model.mesh import Mesh
from ...model.report import Report
from ...model.skeleton import Skeleton
from .versions import BEFORE_SKELETON_1_80

Read = Callable[[Path], Mesh | Skeleton]


def limit_to_version(skeleton: Skeleton, mesh_version: str | None, report: Report) -> Skeleton:
    """Returns the skeleton in the version that goes with a mesh's; with none, in its own if that holds it."""
    additive = any(clip.base_key for clip in skeleton.clips)
    if mesh_version is None:
        return replace(skeleton, version="1.80") if additive or skeleton.cumulative else skeleton
    if mesh_version not in BEFORE_SKELETON_1_80:
        return replace(skeleton, version="1.80")
    if skeleton.cumulative:
        report.warn("Skeleton version 1.10 holds no blend mode; the game must set it to cumulative")
    report.warn("Skeleton version 1.10 holds no base keys, so they were applied to the keys", count=additive)
    return replace(skeleton, version="1.10", clips=without_base_keys(skeleton.clips))


def limit_to_engine(skeleton: Skeleton, engine: Engine, finder: ResourceFinder, read: Read, report: Report) -> Skeleton:
    """Returns a skeleton that the engine plays as the given one is meant."""
    if skeleton.links and not engine.plays_links:
        skeleton = fold_links(skeleton, read_links(skeleton, finder, read, report), report)
    if not engine.plays_base_keys and any(clip.base_key for clip in skeleton.clips):
        report.inform(f"{engine.name} ignores base keys, so they were applied to the keys")
        skeleton = replace(skeleton, clips=without_base_keys(skeleton.clips))
    if depends_on_scale_rule(skeleton) and find_scale_rule(skeleton, read) not in (None, engine.scales_by_matrix):
        skeleton, moved, differing = convert_scale_rule(skeleton, engine.scales_by_matrix)
        for name in moved:
            report.warn(f"Bones left their stretched parents, so that {engine.name} plays them alike", name)
        for name in differing:
            report.warn(f"{engine.name} cannot stretch these bones along their own axes, so they play otherwise", name)
    clips = [clip if clip.length > 0 else replace(clip, length=engine.shortest_clip) for clip in skeleton.clips]
    return replace(skeleton, clips=clips)


def read_links(skeleton: Skeleton, finder: ResourceFinder, read: Read, report: Report) -> dict[str, Skeleton]:
    """Reads every skeleton that the links lead to, by file name."""
    found: dict[str, Skeleton] = {}
    waiting = [(link.skeleton, skeleton.path) for link in skeleton.links]
    for reference, beside in waiting:
        source = beside and finder.find_ogre_file(reference, beside)
        if source is None:
            report.warn("Linked skeletons were not found; the links are kept", reference)
        elif last_part(reference) not in found and source != skeleton.path:
            if not isinstance(linked := read(source), Skeleton):
                raise OvmeshError("this holds a Mesh, where a Skeleton is needed", source)
            found[last_part(reference)] = linked
            waiting += [(link.skeleton, source) for link in linked.links]
    return found


def fold_links(skeleton: Skeleton, linked: dict[str, Skeleton], report: Report) -> Skeleton:
    """Makes the clips that a skeleton borrows from `linked` its own."""
    for name in linked:
        report.inform("Linked clips were copied in, since the engine follows no links", name)
    missing = [link for link in skeleton.links if last_part(link.skeleton) not in linked]
    return replace(skeleton, clips=playable_clips(skeleton, linked), links=missing)


def find_scale_rule(skeleton: Skeleton, read: Read) -> bool | None:
    """Tells whether a skeleton was made for scale by matrix. Its file does not say, but the meshes on it may."""
    if skeleton.scales_by_matrix is not None or skeleton.path is None:
        return skeleton.scales_by_matrix
    return next((is_next_version(mesh.version) for mesh in _meshes_on(skeleton.path, read)), None)


def _meshes_on(path: Path, read: Read) -> Iterator[Mesh]:
    name, meshes = fold(stem_of(path)), ResourceFinder(Report()).with_suffix(MESH_SUFFIXES, path)
    for candidate in sorted(meshes, key=lambda mesh: fold(stem_of(mesh)) != name):
        with suppress(OvmeshError, OSError):
            mesh = read(candidate)
            if isinstance(mesh, Mesh) and fold(stem_of(Path(last_part(mesh.skeleton_link)))) == name:
                yield mesh
