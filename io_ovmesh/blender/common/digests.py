"""Digests of meshes and materials, by which an export tells that they are as they were."""

import hashlib
from collections.abc import Iterator
from functools import lru_cache
from math import isfinite
from pathlib import Path
from typing import Any
from uuid import uuid4

import bpy
import numpy as np

from ...files.digests import digest, digest_file
from ...model.vertices import Array
from . import arrays
from .images import tile_paths_of

DEEPEST_STRUCT = 4
IMAGE_SETTINGS = (
    *("source", "alpha_mode", "filepath_raw"),
    *("generated_type", "generated_width", "generated_height", "use_generated_float"),
)
UNSEEN_ATTRIBUTES = (".select", ".hide", ".uv_select", ".vs.", ".es.", ".pn.", ".corner_edge", ".sculpt_mask")


class ShaderDigests:
    """Digests of materials, node trees and images, for one export. Moving or selecting nodes changes none."""

    def __init__(self) -> None:
        self._known: dict[bpy.types.ID, str] = {}
        self._layout = {*bpy.types.Node.bl_rna.properties.keys(), "select"} - {"mute", "bl_idname", "name"}

    def of(self, block: Any) -> str:
        if block not in self._known:
            self._known[block] = ""  # A group may name itself.
            self._known[block] = digest(ascii(list(self._describe_block(block))).encode())
        return self._known[block]

    def _describe_block(self, block: Any) -> Iterator[object]:
        if isinstance(block, bpy.types.Material):
            yield block.pass_index, block.node_tree and self.of(block.node_tree)
        elif isinstance(block, bpy.types.NodeTree):
            tree: Any = block
            for node in tree.nodes:
                yield self._describe(node, 0)
                yield [self._describe(getattr(s, "default_value", None), 0) for s in (*node.inputs, *node.outputs)]
                if "Time" in node.bl_idname:
                    yield _frame()
            for link in tree.links:
                yield link.from_node.name, link.from_socket.identifier, link.to_node.name, link.to_socket.identifier
                yield link.is_muted
        elif isinstance(block, bpy.types.Image):
            yield from _describe_image(block)
        else:
            yield block.name_full, np.array(getattr(block, "matrix_world", ())).tolist()

    def _describe(self, value: Any, depth: int) -> object:
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, bpy.types.ID):
            return self.of(value)
        if not isinstance(value, bpy.types.bpy_struct):
            return [self._describe(item, depth) for item in (sorted(value) if isinstance(value, set) else value)]
        skipped = self._layout if isinstance(value, bpy.types.Node) else ("rna_type", "select")
        names = (name for name in value.bl_rna.properties.keys() if name not in skipped)  # noqa: SIM118
        return [self._describe(getattr(value, name), depth + 1) for name in names if depth < DEEPEST_STRUCT]


def _frame() -> object:
    return bpy.context.scene and bpy.context.scene.frame_current


def _describe_image(image: Any) -> Iterator[object]:
    yield [getattr(image, name) for name in IMAGE_SETTINGS], image.colorspace_settings.name, image.generated_color[:]
    yield [digest(packed.packed_file.data) for packed in image.packed_files]
    yield [_digest_image_file(path) for path in tile_paths_of(image) if not image.packed_files]
    if image.source in ("SEQUENCE", "MOVIE"):
        yield _frame()
    if image.source == "TILED":
        # Python sees only the first tile's pixels, so unsaved painting counts as a change each time.
        yield [(tile.number, tile.generated_color[:]) for tile in image.tiles], image.is_dirty and uuid4()
    elif image.is_dirty:
        yield arrays.checksum(arrays.pixels_of(image))


def _digest_image_file(path: Path) -> str:
    """Reads the bytes, since a copied or unpacked file can have the size and time of the one that it replaces."""
    try:
        return digest_file(path)
    except OSError:
        return ""


def digest_mesh(mesh: Any, tables: dict[str, Array] | None = None) -> str:
    """Changes with a mesh's faces, attributes and normals, and not with what is selected or hidden in it.

    `tables` gets the positions, corners and UV maps that were read, by the names of their attributes.
    """
    found = {
        (name, kind, attribute.domain): attribute
        for name, attribute in mesh.attributes.items()
        if not name.startswith(UNSEEN_ATTRIBUTES) and (kind := attribute.data_type) in arrays.FIELDS
    }
    # One table at a time, so that each takes the memory of the last. A UV map reads faster as such.
    keys, layers, total = sorted(found), dict(mesh.uv_layers.items()), hashlib.sha256()
    for key in keys:
        holder = layers[key[0]].uv if key[0] in layers else found[key].data
        total.update((table := arrays.read(holder, *arrays.FIELDS[key[1]])).data)
        if tables is not None and key[0] in ("position", ".corner_vert", *layers):
            tables[key[0]] = table
    total.update(arrays.read(mesh.polygons, "loop_start", np.uint32).data)
    if mesh.has_custom_normals:
        total.update(arrays.read(mesh.corner_normals, "vector", width=3).data)
    sizes = len(mesh.vertices), len(mesh.loops), len(mesh.polygons)
    uv_maps = [(name, layer.active_render, layer.active) for name, layer in layers.items()]
    colours = [name for name, kind, _ in found if kind.endswith("COLOR")]
    default = colours and mesh.color_attributes.default_color_name
    return ascii((total.hexdigest(), sizes, keys, uv_maps, colours, default))


def round_matrix(matrix: Array) -> object:
    """Drops what lies below the precision of Blender's matrices, which moving an object and its file alike leaves."""
    return _round_rows(tuple(matrix[:3].ravel().tolist()))


@lru_cache(16)  # The meshes of a level mostly have the same.
def _round_rows(values: tuple[float, ...]) -> object:
    if not isfinite(sum(values)):
        return values
    size = max(abs(value) for place, value in enumerate(values) if place % 4 < 3) or 1.0
    return float(np.float32(size)), tuple(round(value / size * 1e6) for value in values)
