"""Uploads the engine's buffers, and compiles the shader that draws them."""

from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import gpu

from ...geometry.engine import COLUMNS, EngineMesh
from ...model.vertices import Array
from .options import VIEWS
from .passes import WRAPS

ATTRIBUTES = dict(zip(("position", "uv", "normal", "tangent", "bitangent"), COLUMNS.values(), strict=True))
LATER_ATTRIBUTES = {"later_uvs": slice(0, 4), "colour": slice(4, 8)}
"""What Ogre's materials may read beyond the engine layout: the second and third UV sets, and the colour."""
# Vulkan promises only 128 bytes of push constants, so the matrices go in a uniform buffer.
PLACEMENT = "struct Placement { mat4 to_clip; mat4 to_world; mat4 normals_to_world; mat4 world_to_view; };"
CONSTANTS = {
    "colour": "VEC4",
    "map_u": "VEC4",
    "map_v": "VEC4",
    "strength": "FLOAT",
    "view": "INT",
    "hidden_side": "INT",
    "wrap": "INT",
    "has_map": "BOOL",
    "map_is_decoded": "BOOL",
    "target_is_linear": "BOOL",
}
MAX_VIEWPORTS = 4

# The stubs of these say that every call returns None.
types: Any = gpu.types
state: Any = gpu.state
stacks: Any = gpu.matrix
shaders: Any = gpu.shader


def vertex_buffer(vertices: Array, attributes: dict[str, slice]) -> Any:
    layout = types.GPUVertFormat()
    for name, columns in attributes.items():
        layout.attr_add(id=name, comp_type="F32", len=columns.stop - columns.start, fetch_mode="FLOAT")
    buffer = types.GPUVertBuf(layout, len(vertices))
    # Blender takes no interleaved array at once, but it does take views of its columns.
    for name, columns in attributes.items():
        buffer.attr_fill(name, vertices[:, columns])
    return buffer


def surface_batch(part: EngineMesh) -> Any:
    indices = types.GPUIndexBuf(type="TRIS", seq=part.indices.reshape(-1, 3))
    return types.GPUBatch(type="TRIS", buf=vertex_buffer(part.vertices, ATTRIBUTES), elem=indices)


@cache
def surface_shader() -> Any:
    info, between = types.GPUShaderCreateInfo(), types.GPUStageInterfaceInfo("ovmesh_surface")
    for location, (name, columns) in enumerate(ATTRIBUTES.items()):
        kind = f"VEC{columns.stop - columns.start}"
        info.vertex_in(location, kind, name)
        if name != "position":
            between.smooth(kind, f"surface_{name}")
    info.vertex_out(between)
    info.fragment_out(0, "VEC4", "pixel")
    info.typedef_source(PLACEMENT)
    info.uniform_buf(0, "Placement", "placement")
    info.sampler(0, "FLOAT_2D", "image")
    for name, kind in CONSTANTS.items():
        info.push_constant(kind, name)
    for number, view in enumerate(VIEWS):
        info.define(f"VIEW_{view}", str(number))
    for number, wrap in enumerate(WRAPS):
        info.define(f"WRAP_{wrap.upper()}", str(number))
    info.vertex_source(Path(__file__).with_name("surface_vertex.glsl").read_text("utf-8"))
    info.fragment_source(Path(__file__).with_name("surface_fragment.glsl").read_text("utf-8"))
    return shaders.create_from_info(info)


@cache
def blank_texture() -> Any:
    """Returns a texture for an unused sampler, which Metal and Vulkan want too."""
    return types.GPUTexture((1, 1), format="RGBA16F", data=types.Buffer("FLOAT", 4, [0.5, 0.5, 1, 1]))


@lru_cache(maxsize=MAX_VIEWPORTS)
def picture_textures(width: int, height: int) -> tuple[Any, Any]:
    """Returns colours and depths to draw into. Floats keep the factors above 1 that some passes multiply by."""
    return types.GPUTexture((width, height), format="RGBA16F"), types.GPUTexture(
        (width, height), format="DEPTH_COMPONENT32F"
    )
