"""Draws the passes of materials, as Ogre does, into a picture of their own."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from ...formats.ogre.dotscene.lighting import GAMMA
from ...formats.ogre.material.blending import BLEND_FACTORS
from ...geometry.axes import mirrors
from . import lighting, passes
from .batches import ATTRIBUTES, LATER_ATTRIBUTES, PLACEMENT, blank_texture, compile_shader, state, types
from .camera import Camera
from .content import PlacedMesh
from .engine_materials import EngineMaterial
from .lighting import SceneLight
from .options import Style

STRUCTS = f"""{PLACEMENT}
struct PassData {{
  vec4 ambient; vec4 diffuse; vec4 specular; vec4 emissive; vec4 modes; vec4 rejection; vec4 blend;
  vec4 units[{passes.UNITS * passes.ROWS_PER_UNIT}];
}};
struct SceneData {{ vec4 ambient; vec4 eye; vec4 lights[{lighting.MAX_LIGHTS * lighting.ROWS_PER_LIGHT}]; }};
"""
VARYINGS = {
    **dict.fromkeys(("position", "normal", "tangent", "bitangent"), "VEC3"),
    "first_uvs": "VEC4",
    "last_uv": "VEC2",
    "colour": "VEC4",
}
STEPS = {"over": "ALPHA_PREMULT", "multiply": "MULTIPLY", "add": "ADDITIVE_PREMULT"}
"""Python has few blend modes, so a pass that keeps a colour's share of what is there takes two drawings."""


@cache
def engine_shader() -> Any:
    info = types.GPUShaderCreateInfo()
    info.typedef_source(STRUCTS)
    for slot, block in enumerate((("Placement", "placement"), ("PassData", "pass_data"), ("SceneData", "scene"))):
        info.uniform_buf(slot, *block)
    for place in range(passes.UNITS):
        info.sampler(place, "FLOAT_2D", f"image_{place}")
    for name in ("loaded_units", "hidden_side", "front_side", "blend_step", "has_probe"):
        info.push_constant("INT", name)
    return compile_shader("engine", info, ATTRIBUTES | LATER_ATTRIBUTES, VARYINGS, _shader_constants())


def _shader_constants() -> dict[str, object]:
    lists = {"WRAP_": passes.WRAPS, "OP_": passes.OPERATIONS, "": passes.SOURCES, "LIGHT_": lighting.KINDS}
    lists |= {"STEP_": tuple(STEPS), "BLEND_": ("none", *BLEND_FACTORS)}
    return {
        **{prefix + name.upper(): number for prefix, names in lists.items() for number, name in enumerate(names)},
        **{name: getattr(passes, name) for name in ("UNITS", "NORMAL_UNIT", "METAL_UNIT", "ROWS_PER_UNIT")},
        "ROWS_PER_LIGHT": lighting.ROWS_PER_LIGHT,
        "GAMMA": GAMMA,
        "IS_METAL": "(pass_data.modes.y > 0.0)",
        "READ_UNITS": " ".join(f"texels[{n}] = read_unit(image_{n}, {n}, n, to_eye);" for n in range(passes.UNITS)),
    }


def draw_passes(models: Sequence[PlacedMesh], style: Style, camera: Camera, light: SceneLight | None) -> None:
    """Draws what is solid, then what is blended from the back to the front. Without `light`, by a headlight."""
    materials = [material for model in models for material in model.content.engine_materials]
    light = light or lighting.headlight([material.shading for material in materials], camera.view)
    queue = []
    for model in models:
        content, to_world = model.content, model.to_world
        center = (to_world @ (*content.sphere.center, 1))[:3]
        near = light.nearest(center, content.sphere.radius * float(np.linalg.norm(to_world[:3, :3], axis=0).max()))
        rows = np.zeros((2 + lighting.MAX_LIGHTS * lighting.ROWS_PER_LIGHT, 4), np.float32)
        rows[: 2 + near.size // 4] = np.vstack([(*light.ambient, len(near)), camera.eye, *near])
        blocks = {"placement": camera.placement(to_world), "scene": types.GPUUniformBuf(rows.tobytes())}
        for batch, material in zip(content.engine_batches, content.engine_materials, strict=True):
            is_blended = any(one.is_blended for one in material.passes[:1])
            is_sorted = is_blended and material.passes[0].is_sorted
            depth = (camera.view @ to_world[:, 3])[2] if is_sorted else 0
            queue.append(((is_blended, is_sorted, depth), batch, material, blocks, -1 if mirrors(to_world) else 1))
    for _, batch, material, blocks, front_side in sorted(queue, key=lambda entry: entry[0]):
        has_probe = material.has_probe or (material.needs_probe and light.is_reflected)
        for one in material.passes:
            _draw_pass(batch, material, one, blocks, {"front_side": front_side, "has_probe": has_probe}, style)


def _draw_pass(
    batch: Any,
    material: EngineMaterial,
    one: passes.Pass,
    blocks: dict[str, Any],
    numbers: dict[str, int],
    style: Style,
) -> None:
    shader, blocks = engine_shader(), blocks | {"pass_data": types.GPUUniformBuf(one.rows.tobytes())}
    textures = [texture.on_gpu if (texture := material.textures.get(name or "")) else None for name in one.textures]
    if not style.normal_maps:
        textures[passes.NORMAL_UNIT] = None
    shader.bind()
    for name, block in blocks.items():
        shader.uniform_block(name, block)
    for place, texture in enumerate(textures):
        shader.uniform_sampler(f"image_{place}", texture or blank_texture())
    shader.uniform_int("loaded_units", sum(1 << place for place, texture in enumerate(textures) if texture))
    shader.uniform_int("hidden_side", 0 if style.back_faces and material.hidden_side else one.hidden_side)
    for name, number in numbers.items():
        shader.uniform_int(name, int(number))
    state.depth_test_set(one.depth_test)
    state.depth_mask_set(one.writes_depth)
    is_tinting = one.blend[0].endswith("dest_colour") or one.blend[1].endswith("src_colour")
    for step in ("multiply", "add") if is_tinting else ("over",):
        state.blend_set(STEPS[step])
        shader.uniform_int("blend_step", list(STEPS).index(step))
        batch.draw(shader)
