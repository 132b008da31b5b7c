"""Runs Cycles' bake and Smart UV Project on stand-ins, in a scene of our own."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, redirect_stdout
from dataclasses import dataclass, field
from io import StringIO
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ....model.vertices import Array
from ...common import arrays
from ...common.state import edit_in, remove_all
from ...common.temp_scene import TempScene, temp_scene
from ...common.unsaved_paint import keep_unsaved_paint
from .closures import Surface
from .generated import GENERATED
from .pass_material import Pass, StandIn, build_pass_material

BAKE_UVS = "io_ovmesh bake"
RENDER_UVS = "io_ovmesh render"
MARGIN = 4
"""In texels. Islands lie twice as far apart."""
FIRST_UDIM = 1001
UINT = 0xFFFFFFFF
UNIT_SQUARE = np.array([(0.0, 0.0), (1.0, 0.0), (1.0, 1.0), (0.0, 1.0)])


class BakeError(Exception):
    """Blender cannot bake here."""


@dataclass(frozen=True)
class ObjectValues:
    """What shaders can ask of an object."""

    matrix: tuple[tuple[float, ...], ...] = tuple(map(tuple, np.eye(4).tolist()))
    colour: tuple[float, ...] = (1.0, 1.0, 1.0, 1.0)
    pass_index: int = 0
    random: float = 0.0
    properties: dict[str, Any] = field(default_factory=dict)


def random_of(name: str) -> float:
    """Returns Object Info's Random for this name: Jenkins' lookup3 of a string hash, as in Cycles."""
    seed = 0
    for byte in name.encode(errors="surrogateescape"):
        seed = (seed * 37 + byte) & UINT
    start = 0xDEADBEEF + (2 << 2) + 13
    words = [(start + seed) & UINT, start, start]
    for step, turn in enumerate((14, 11, 25, 16, 4, 14, 24)):
        target, other = (step + 2) % 3, words[(step + 1) % 3]
        words[target] = ((words[target] ^ other) - (other << turn | other >> 32 - turn)) & UINT
    return words[2] / UINT


def write_uv_map(mesh: bpy.types.Mesh, name: str, uvs: Array) -> None:
    arrays.write_attribute(mesh, name, "FLOAT2", "CORNER", uvs)


@contextmanager
def _stand_in(temp: TempScene, mesh: bpy.types.Mesh) -> Iterator[Any]:
    """Makes an object of the mesh, which operators take for the only selected one."""
    obj, layer = temp.new_object("io_ovmesh stand-in", mesh), temp.scene.view_layers[0]
    temp.evaluate()
    obj.select_set(True, view_layer=layer)
    layer.objects.active = obj
    members: Any = dict.fromkeys(("active_object", "object"), obj) | {"selected_objects": [obj]}
    with bpy.context.temp_override(scene=temp.scene, view_layer=layer, **members):
        yield obj


def unwrap(positions: Array, corner_vertices: Array, sizes: Array, margin: float) -> Array:
    """Returns UVs for each corner of some faces, by Smart UV Project, with `margin` around each island."""
    with temp_scene(has_camera=False) as temp:
        mesh = temp.adopt(bpy.data.meshes.new("io_ovmesh unwrapping"))
        arrays.add_faces(mesh, positions, corner_vertices, sizes)
        write_uv_map(mesh, BAKE_UVS, np.zeros((len(corner_vertices), 2)))
        mesh.uv_layers.active_index = 0
        with _stand_in(temp, mesh) as obj, edit_in(temp.scene, obj):
            bpy.ops.mesh.select_all(action="SELECT")
            bpy.ops.uv.smart_project(margin_method="FRACTION", island_margin=margin, correct_aspect=False)
        return arrays.read(mesh.uv_layers[BAKE_UVS].uv, "vector", width=2)


@dataclass
class Canvas:
    """What is baked on: a mesh of our own whose UV map `BAKE_UVS` lays it out, and the object that shows it."""

    make_mesh: Callable[[], AbstractContextManager[bpy.types.Mesh]]
    values: ObjectValues
    size: tuple[int, int]


def bake_pass(surface: Surface, kind: Pass, mesh: Any, canvas: Canvas) -> Array:
    """Bakes linear RGB with the top row first, and an alpha of 0 where there is no surface."""
    with temp_scene(has_camera=False) as temp:
        _set_up(temp.scene)
        image: Any = bpy.data.images.new("io_ovmesh bake", *canvas.size, alpha=True, float_buffer=True, is_data=True)
        temp.adopt(image)
        image.generated_color = (0, 0, 0, 0)
        values, matrix = canvas.values, np.array(canvas.values.matrix)
        stretch = _uneven_scale(matrix) if kind == "normal" else np.ones(3)
        if not np.allclose(stretch, 1):
            mesh = _stretched(mesh, stretch, temp)
            matrix[:3, :3] /= stretch
        stand_in = StandIn(values.random, GENERATED in mesh.attributes, tuple(stretch.tolist()))
        copy = build_pass_material(surface.material, kind, surface.is_mixed, stand_in, temp)
        target = copy.node_tree.nodes.active = copy.node_tree.nodes.new("ShaderNodeTexImage")
        target.image, target.select = image, True
        mesh.materials.clear()
        mesh.materials.append(copy)
        # The operator advises saving its image.
        with _stand_in(temp, mesh) as obj, redirect_stdout(StringIO()), keep_unsaved_paint():
            obj.matrix_world, obj.color, obj.pass_index = Matrix(matrix.tolist()), values.colour, values.pass_index
            for name, value in values.properties.items():
                obj[name] = temp.scene[name] = value
            try:
                outcome: Any = bpy.ops.object.bake(
                    type="NORMAL" if kind == "normal" else "EMIT", uv_layer=BAKE_UVS, use_clear=False,
                    margin=MARGIN, margin_type="EXTEND",
                )  # fmt: skip
            except RuntimeError as error:
                raise BakeError(str(error).strip()) from error
        if "FINISHED" not in outcome:
            raise BakeError("Cycles stopped")
        pixels = arrays.pixels_of(image)
    return np.nan_to_num(pixels, copy=False).reshape(canvas.size[1], canvas.size[0], 4)[::-1]


def _uneven_scale(matrix: Array) -> Array:
    lengths = np.linalg.norm(matrix[:3, :3], axis=0)
    return np.asarray(lengths / np.cbrt(lengths.prod()) if lengths.all() else np.ones(3))


def _stretched(source: bpy.types.Mesh, stretch: Array, temp: TempScene) -> Any:
    """Corrects for scale: Blender bakes normals in the object's space, but an engine turns them after scaling."""
    mesh: Any = temp.adopt(source.copy())
    location, size = np.array(mesh.texspace_location) * stretch, np.array(mesh.texspace_size) * stretch
    mesh.transform(Matrix.Diagonal([*stretch.tolist(), 1]))
    mesh.use_auto_texspace, mesh.texspace_location, mesh.texspace_size = False, location, size
    return mesh


def _set_up(scene: Any) -> None:
    try:
        scene.render.engine = "CYCLES"
    except TypeError as error:
        raise BakeError("the Cycles add-on is turned off") from error
    scene.cycles.samples, scene.cycles.use_denoising, scene.cycles.use_adaptive_sampling = 1, False, False
    scene.render.use_simplify = False


@contextmanager
def uv_squares(
    squares: Array, uv_maps: list[str], tile: tuple[float, float], udims: list[int]
) -> Iterator[bpy.types.Mesh]:
    """Builds a flat mesh of (n, 4, 2) quadrilaterals of UV space, side by side. `tile` is one UV unit's size.

    Cycles loads only the UDIM tiles in which a corner lies, so each of `udims` gets a face of no size.
    """
    mesh: Any = bpy.data.meshes.new("io_ovmesh squares")
    try:
        centres = np.column_stack(np.divmod(np.repeat(udims, 4) - FIRST_UDIM, 10)[::-1]) + 0.5
        count, uvs = len(squares), np.vstack([squares.reshape(-1, 2), centres])
        positions = np.column_stack([uvs * tile, np.zeros(len(uvs))])
        arrays.add_faces(mesh, positions, np.arange(len(uvs)), np.full(count + len(udims), 4))
        write_uv_map(mesh, RENDER_UVS, uvs * ("" in uv_maps))
        for name in filter(None, uv_maps):
            write_uv_map(mesh, name, uvs)
        places = (UNIT_SQUARE + np.outer(np.arange(count), (1, 0))[:, None]) / (count, 1)
        write_uv_map(mesh, BAKE_UVS, np.vstack([places.reshape(-1, 2), np.zeros_like(centres)]))
        mesh.uv_layers[RENDER_UVS].active_render = True
        # A normal map is baked for the active map's tangents.
        mesh.uv_layers.active = mesh.uv_layers[next(filter(None, uv_maps), RENDER_UVS)]
        yield mesh
    finally:
        remove_all([mesh])
