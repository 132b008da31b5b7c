"""The rules for the meshes and skeletons that a file links to."""

from collections.abc import Iterator

import numpy as np

from ..files.names import last_part
from ..formats.assets import read_as
from ..model.errors import OvmeshError
from ..model.mesh import Mesh
from ..model.report import Report
from ..model.skeleton import Skeleton
from .issues import CheckContext, Issue


def check_links(asset: Mesh | Skeleton, context: CheckContext) -> Iterator[Issue]:
    if isinstance(asset, Skeleton):
        for link in asset.links:
            yield from check_link("linked skeleton", link.skeleton, context)
        return
    for name in filter(None, (lod.mesh_name for lod in asset.lods)):
        yield from check_link("LOD mesh", name, context)
    yield from _check_skeleton_link(asset, context)


def check_link(kind: str, reference: str, context: CheckContext) -> Iterator[Issue]:
    if (found := context.finder.find_ogre_file(reference, context.path)) is None:
        yield Issue(f"the {kind} {reference!r} is missing", "Put it beside the file, or pass --search-folders")
    elif found.suffix.lower() == ".xml" and context.path.suffix.lower() != ".xml":
        yield Issue(f"the {kind} {reference!r} exists only as XML", f"Run ovmesh convert on {found.name}", False)
    elif reference not in (found.name, found.stem):
        problem = f"the {kind} {reference!r} is called {found.name} on disk, so Ogre may not find it outside Windows"
        yield Issue(problem, f"Rename it, and name it as {last_part(reference)!r} alone", False)


def _check_skeleton_link(mesh: Mesh, context: CheckContext) -> Iterator[Issue]:
    if not mesh.skeleton_link:
        return
    found = context.finder.find_ogre_file(mesh.skeleton_link, context.path)
    yield from check_link("skeleton", mesh.skeleton_link, context)
    try:
        count = len(read_as(Skeleton, found, context.options, Report()).bones) if found else None
    except OvmeshError as error:
        yield Issue(f"its skeleton cannot be read: {error}", "Replace that file")
        return
    used = {int(handle) for geometry in mesh.geometries().values() for handle in np.unique(geometry.weights.bones)}
    if count is not None and (missing := sorted(handle for handle in used if handle >= count)):
        problem = f"weights name missing bones ({', '.join(map(str, missing[:8]))}); the skeleton has only {count}"
        yield Issue(problem, "Link the skeleton that the mesh was made for, or export both together")
