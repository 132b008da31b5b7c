"""Remembers bakes until Blender quits, by a digest of all that went into them."""

from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar, cast
from uuid import uuid4

import bpy
import numpy as np

from ....files.digests import digest
from ...common import arrays
from ...common.images import tile_paths_of
from .cycles import BakeError

Result = TypeVar("Result")
MAX_BYTES = 256 << 20
DEEPEST_STRUCT = 4
IMAGE_SETTINGS = (
    *("source", "alpha_mode", "filepath_raw"),
    *("generated_type", "generated_width", "generated_height", "use_generated_float"),
)


class BakeCache:
    """Forgets what was used longest ago."""

    def __init__(self) -> None:
        self._entries: OrderedDict[str, tuple[object, int]] = OrderedDict()
        self._makes_new = True
        self.count = 0
        """Of the results that were ever made."""

    @contextmanager
    def only_finished(self) -> Iterator[None]:
        """Makes asking for what the cache lacks raise, within the block."""
        self._makes_new = False
        try:
            yield
        finally:
            self._makes_new = True

    def get(self, key: object, make: Callable[[], Result], size_of: Callable[[Result], int]) -> Result:
        name = digest(ascii(key).encode())
        if name not in self._entries:
            if not self._makes_new:
                raise BakeError("it has not been baked yet")
            result = make()
            self.count += 1
            total = size_of(result) + sum(size for _, size in self._entries.values())
            while total > MAX_BYTES and self._entries:
                total -= self._entries.popitem(last=False)[1][1]
            self._entries[name] = result, size_of(result)
        self._entries.move_to_end(name)
        return cast("Result", self._entries[name][0])

    def clear(self) -> None:
        self._entries.clear()


CACHE = BakeCache()


class Digests:
    """Digests of datablocks, for one export. Moving or selecting nodes changes none."""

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


def _describe_image(image: Any) -> Iterator[object]:
    yield [getattr(image, name) for name in IMAGE_SETTINGS], image.colorspace_settings.name, image.generated_color[:]
    yield [digest(packed.packed_file.data) for packed in image.packed_files]
    yield [(path, stat.st_mtime_ns, stat.st_size) for path in tile_paths_of(image) if (stat := _stat(path))]
    if image.source in ("SEQUENCE", "MOVIE"):
        yield bpy.context.scene and bpy.context.scene.frame_current
    if image.source == "TILED":
        # Python sees only the first tile's pixels, so unsaved painting counts as a change each time.
        yield [(tile.number, tile.generated_color[:]) for tile in image.tiles], image.is_dirty and uuid4()
    elif image.is_dirty:
        pixels = np.empty(len(image.pixels), np.float32)
        image.pixels.foreach_get(pixels)
        yield arrays.checksum(pixels)


def _stat(path: Path) -> Any:
    try:
        return path.stat()
    except OSError:
        return None


def digest_mesh(mesh: Any) -> str:
    """Changes with anything of a mesh that a shader can see."""
    names = sorted(a.name for a in mesh.attributes if a.data_type in arrays.FIELDS and not a.name.startswith("."))
    tables = [table for name in names if (table := arrays.read_attribute(mesh, name)) is not None]
    tables += [arrays.corner_vertices_of(mesh), arrays.read_indices(mesh.polygons, "loop_start")]
    tables += [
        arrays.read(mesh.corner_normals, "vector", width=3),
        np.array([*mesh.texspace_location, *mesh.texspace_size]),
    ]
    defaults = [layer.active_render for layer in mesh.uv_layers], mesh.color_attributes.default_color_name
    return arrays.checksum(*tables) + ascii((names, defaults))
