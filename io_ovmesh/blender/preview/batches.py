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


def compile_shader(
    name: str, info: Any, attributes: dict[str, slice], varyings: dict[str, str], constants: dict[str, object]
) -> Any:
    """Compiles `NAME_vertex.glsl` and `NAME_fragment.glsl`. `info` has their uniforms."""
    between = types.GPUStageInterfaceInfo(f"ovmesh_{name}")
    for location, (attribute, columns) in enumerate(attributes.items()):
        info.vertex_in(location, f"VEC{columns.stop - columns.start}", attribute)
    for varying, kind in varyings.items():
        between.smooth(kind, f"surface_{varying}")
    info.vertex_out(between)
    info.fragment_out(0, "VEC4", "pixel")
    for constant, value in constants.items():
        info.define(constant, str(value))
    info.vertex_source(Path(__file__).with_name(f"{name}_vertex.glsl").read_text("utf-8"))
    info.fragment_source(Path(__file__).with_name(f"{name}_fragment.glsl").read_text("utf-8"))
    return shaders.create_from_info(info)


@cache
def surface_shader() -> Any:
    info = types.GPUShaderCreateInfo()
    info.typedef_source(PLACEMENT)
    info.uniform_buf(0, "Placement", "placement")
    info.sampler(0, "FLOAT_2D", "image")
    for name, kind in CONSTANTS.items():
        info.push_constant(kind, name)
    numbers: dict[str, object] = {f"VIEW_{view}": number for number, view in enumerate(VIEWS)}
    numbers |= {f"WRAP_{wrap.upper()}": number for number, wrap in enumerate(WRAPS)}
    varyings = {"uv": "VEC2", "normal": "VEC3", "tangent": "VEC3", "bitangent": "VEC3"}
    return compile_shader("surface", info, ATTRIBUTES, varyings, numbers)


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
