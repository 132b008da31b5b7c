"""Rewrites what a mesh's version can hold, but its engine does not load or draw."""

from dataclasses import replace

import numpy as np

from ...geometry.primitives import triangles_on
from ...geometry.reindex import with_geometries
from ...geometry.tangents import uv_directions
from ...geometry.vectors import dot
from ...model.choices import Binormals
from ...model.engines import Engine
from ...model.material import BUILT_IN
from ...model.mesh import Mesh
from ...model.report import Report
from ...model.vertices import BINORMAL, BLEND_SEMANTICS, Array, Geometry, widened


def limit_to_engine(mesh: Mesh, engine: Engine, report: Report) -> Mesh:
    if not engine.plays_pose_normals and any(pose.normals is not None for pose in mesh.poses):
        report.warn(f"{engine.name} stops at poses with normals, so those were left out")
        mesh = replace(mesh, poses=[replace(pose, normals=None) for pose in mesh.poses])
    if not engine.reads_texture_aliases and any(submesh.texture_aliases for submesh in mesh.submeshes):
        report.warn(f"{engine.name} has no texture aliases, so they were left out; name the textures in the material")
        mesh = replace(mesh, submeshes=[replace(submesh, texture_aliases=[]) for submesh in mesh.submeshes])
    if not engine.uses_hlms:
        return mesh
    if not mesh.skeleton_link and any(len(geometry.weights) for geometry in mesh.geometries().values()):
        report.warn(f"{engine.name} cannot load weights without a skeleton, so they were left out")
        mesh = with_geometries(
            mesh, lambda _, g: Geometry([e for e in g.elements if e.semantic not in BLEND_SEMANTICS])
        )
    # Ogre-Next has no built-in material, and gives its default to a submesh that names none.
    return replace(mesh, submeshes=[replace(s, material="") if s.material in BUILT_IN else s for s in mesh.submeshes])


def fill_empty_lods(mesh: Mesh) -> Mesh:
    """Gives each level one primitive of no size where it has none, as Ogre's generator does. Ogre throws otherwise."""

    def fill(number: int, indices: Array) -> Array:
        submesh = mesh.submeshes[number]
        is_needed = not len(indices) and len(submesh.indices)
        return np.zeros(submesh.operation.corners, submesh.indices.dtype) if is_needed else indices

    return replace(
        mesh, lods=[replace(lod, indices=[fill(*pair) for pair in enumerate(lod.indices)]) for lod in mesh.lods]
    )


def orient_binormals(mesh: Mesh, wanted: Binormals) -> Mesh:
    """Turns the binormals of each geometry round, if most of them point the other way."""

    def orient(target: int | None, geometry: Geometry) -> Geometry:
        if (element := geometry.element(BINORMAL)) is None:
            return geometry
        triangles = triangles_on(mesh, target)
        sides = np.sign(dot(uv_directions(geometry, triangles)[1], widened(element.values, 3)[triangles[:, 0]]))
        if np.nansum(sides) * (1 if wanted is Binormals.UP else -1) >= 0:
            return geometry
        return geometry.with_elements([replace(e, values=-e.values) if e is element else e for e in geometry.elements])

    return with_geometries(mesh, orient)
