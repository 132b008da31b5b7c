"""Lights, and the world's colour, in both directions."""

import math
from collections.abc import Sequence
from typing import Any

import bpy

from ...model.report import Report
from ...model.scene import WHITE, Colour, Engine, Light
from . import access
from .compat import turn_on_nodes
from .names import blender_name
from .node_axes import NodeAxes
from .scene_metadata import LightMetadata
from .sockets import Socket, source_of
from .user_data import export_user_data, import_user_data
from .worlds import cycles_output

KINDS = {"POINT": "point", "SPOT": "spot", "SUN": "directional", "AREA": "rect"}
# The irradiance one metre away, for each watt of Blender's.
PER_WATT = {"POINT": 1 / (4 * math.pi), "SPOT": 1 / (4 * math.pi), "SUN": 1.0, "AREA": 1 / math.pi}
# A new light reaches as far as it adds one of 255 levels to a white surface.
FAINTEST = math.pi / 255
SMALLEST_SIDE = 1e-3
NARROWEST_SPREAD, WIDEST_SPREAD = math.radians(20), math.radians(150)
"""An area light with less than the second becomes a spot, which is no narrower than the first."""
UNSCALED = (1.0, 1.0, 1.0)
NO_SPREAD = "Ogre's area lights have no Spread, so these became spots"
NO_AREA_LIGHTS = "Overload has no area lights, so these became wide spots"


def _sides_of(data: Any, scale: Sequence[float]) -> tuple[float, float]:
    return data.size * scale[0], (data.size_y if data.shape in ("RECTANGLE", "ELLIPSE") else data.size) * scale[1]


def _area_of(data: Any, scale: Sequence[float]) -> float:
    """Returns what a light's power is multiplied by when Normalize is off."""
    if data.type == "AREA":
        return math.prod(_sides_of(data, scale)) * (math.pi / 4 if data.shape in ("DISK", "ELLIPSE") else 1)
    if data.type == "SUN":
        return math.pi * math.sin(data.angle / 2) ** 2 or 1.0
    return float(4 * math.pi * data.shadow_soft_size**2 or 4)


def _widen(angle: float, factor: float) -> float:
    """Returns the angle of a cone whose base is scaled."""
    return (
        angle
        if math.isclose(factor, 1, rel_tol=1e-5)
        else 2 * math.atan2(math.sin(angle / 2) * factor, math.cos(angle / 2))
    )


def _widening_by(scale: Sequence[float]) -> float:
    """Returns how much wider a scale makes a spot in Blender. The engines' spots are round, and ignore it."""
    return math.sqrt(scale[0] * scale[1]) / scale[2] if all(scale) else 1.0


def _value_of(source: Socket) -> Any:
    """Returns the one value that feeds a light's input; None if it may vary."""
    if source.kind in ("", "RGB", "VALUE"):
        return source.socket.default_value
    if source.kind != "BLACKBODY" or "temperature" not in bpy.types.Light.bl_rna.properties:
        return None
    if not isinstance(kelvins := _value_of(source.input(0)), float):
        return None
    trial: Any = bpy.data.lights.new("io_ovmesh temperature", "POINT")
    try:
        trial.use_temperature, trial.temperature = True, kelvins
        return trial.temperature_color[:]
    finally:
        bpy.data.lights.remove(trial)


def _emission_of(data: Any, report: Report) -> tuple[Colour, float]:
    """Returns the colour and strength by which a light's nodes multiply it in Cycles."""
    output = cycles_output(data) if str(access.scene().render.engine) == "CYCLES" else None
    if output is None or not output.inputs["Surface"].is_linked:
        return WHITE, 1.0
    shader = source_of(output.inputs["Surface"])
    colour = _value_of(shader.input("Color")) if shader.kind == "EMISSION" else None
    strength = _value_of(shader.input("Strength")) if shader.kind == "EMISSION" else None
    has_colour, has_strength = hasattr(colour, "__len__"), isinstance(strength, float)
    report.warn("Lights were written without their nodes", data.name, not (has_colour and has_strength))
    return tuple(colour or ())[:3] if has_colour else WHITE, (strength or 0.0) if has_strength else 1.0


def export_light(obj: bpy.types.Object, axes: NodeAxes, report: Report) -> Light:
    data: Any = obj.data
    metadata, unit = LightMetadata.of(data.original), axes.space.unit_size
    tint = data.temperature_color if getattr(data, "use_temperature", False) else (1, 1, 1)
    emitted, strength = _emission_of(data, report)
    intensity = strength * data.energy * 2 ** getattr(data, "exposure", 0) * PER_WATT[data.type]
    scale = [abs(part) for part in obj.matrix_world.to_scale()[:]]
    area = _area_of(data, scale)
    if not getattr(data, "normalize", True):
        intensity *= area
    is_rect = data.type == "AREA" and axes.engine is Engine.OGRE and data.spread >= WIDEST_SPREAD
    if data.type in ("POINT", "SPOT"):
        intensity *= metadata.gain
    elif data.type == "AREA" and not is_rect:
        # The same power, in a cone that fades to its edge.
        intensity /= 1 - math.cos(max(data.spread, NARROWEST_SPREAD) / 2)
    light = Light(
        KINDS[data.type], "", tuple(map(math.prod, zip(data.color, tint, emitted, strict=True))), None, intensity
    )
    light.specular = tuple(metadata.specular or (part * data.specular_factor for part in light.colour))
    light.visible, light.casts_shadows, light.falloff = not obj.hide_render, data.use_shadow, metadata.falloff
    light.attenuation = tuple(term * unit**power for power, term in enumerate(metadata.attenuation))
    reach = data.cutoff_distance if data.use_custom_distance else metadata.reach or math.sqrt(abs(intensity) / FAINTEST)
    light.reach = reach / unit
    if data.type == "SPOT" and metadata.reach and not metadata.matched_at:
        # Release 0.1.0 stored an imported spot's angles so.
        light.cone = data.spot_size * (1 - data.spot_blend), data.spot_size
    elif data.type == "SPOT":
        # Blend is the share of the cone's solid angle that fades.
        inner = 4 * math.asin(math.sin(data.spot_size / 4) * math.sqrt(1 - data.spot_blend))
        is_oval = not (metadata.reach or math.isclose(scale[0], scale[1], rel_tol=0.1))
        report.warn("Spots that are scaled to an oval became round", obj.name, is_oval)
        light.cone = tuple(_widen(angle, _widening_by(scale)) for angle in (inner, data.spot_size))
    elif is_rect:
        # Ogre scales the size by the node's.
        light.size = tuple(max(side, SMALLEST_SIDE) / unit for side in _sides_of(data, UNSCALED))
        light.intensity = math.pi * intensity / _scaled_area(light, unit, scale)
    elif data.type == "AREA":
        report.warn(NO_SPREAD if axes.engine is Engine.OGRE else NO_AREA_LIGHTS, obj.name)
        light.kind, light.cone = "spot", (0.0, min(max(data.spread, NARROWEST_SPREAD), math.pi))
    if axes.engine is Engine.OGRE:
        light.matched_at = metadata.matched_at / unit
        light.user_data = export_user_data(data.original, report)
        metadata.give_extras(light)
    return light


def _scaled_area(light: Light, unit: float, scale: Sequence[float]) -> float:
    """Returns a rect light's area in Blender's world."""
    return math.prod(max(side * unit * factor, SMALLEST_SIDE) for side, factor in zip(light.size, scale, strict=False))


def import_light(light: Light, name: str, scale: Sequence[float], axes: NodeAxes, report: Report) -> bpy.types.Light:
    """Makes a light for a node of some scale. Blender's fades by the inverse square, so they agree at one distance."""
    kind: Any = next(kind for kind, ours in KINDS.items() if ours == light.kind)
    data: Any = bpy.data.lights.new(blender_name(name), kind)
    unit = axes.space.unit_size
    metadata = LightMetadata(falloff=light.falloff).take_extras(light)
    if kind == "AREA":
        # Ogre does not attenuate a rect light, whose intensity is that of its surface.
        metadata.gain = math.pi / _scaled_area(light, unit, scale)
    elif kind != "SUN":
        metadata.matched_at = light.matched_at * unit
        metadata.gain = light.divisor_at(light.matched_at) / metadata.matched_at**2
    if kind != "SUN":
        metadata.attenuation = [term / unit**power for power, term in enumerate(light.attenuation)]
        metadata.reach = light.reach * unit
    metadata.specular = None if light.specular in (None, light.colour) else list(light.specular or ())
    data.color, data.use_shadow = light.colour, light.casts_shadows
    data.energy = light.intensity / metadata.gain / PER_WATT[kind]
    if kind == "SPOT":
        inner, outer = (_widen(angle, 1 / _widening_by(scale)) for angle in light.cone)
        data.spot_size, data.spot_blend = outer, 1 - (math.sin(inner / 4) / (math.sin(outer / 4) or 1)) ** 2
    elif kind == "AREA":
        data.shape, data.size, data.size_y = "RECTANGLE", light.size[0] * unit, light.size[1] * unit
    metadata.store(data)
    import_user_data(data, light.user_data, report)
    return data


def _background_node(world: Any) -> Any:
    output = cycles_output(world)
    nodes = [link.from_node for link in output.inputs[0].links] if output else []
    return next((node for node in nodes if node.type == "BACKGROUND"), None)


def world_colour(world: bpy.types.World | None) -> Colour | None:
    if world is None:
        return None
    node, output = _background_node(world), cycles_output(world)
    if output and not source_of(output.inputs[0]).kind:
        return (0.0, 0.0, 0.0)
    if node is None or node.inputs["Color"].is_linked:
        return tuple(world.color[:])
    return tuple(part * node.inputs["Strength"].default_value for part in node.inputs["Color"].default_value[:3])


def import_world(name: str, colour: Colour) -> bpy.types.World:
    world = bpy.data.worlds.new(blender_name(name))
    world.color = colour
    turn_on_nodes(world)
    if node := _background_node(world):
        node.inputs["Color"].default_value = (*colour, 1)
    return world
