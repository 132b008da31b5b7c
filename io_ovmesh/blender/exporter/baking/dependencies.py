"""What the value of some shader sockets depends on: nothing, UVs, the mesh, or the object and its place."""

from collections.abc import Container, Iterable
from dataclasses import dataclass, field
from typing import Any

from ....model.material import Texture
from ...common.material_reader import read_sampling, uv_map_of
from ...common.sockets import Socket

# Nodes whose outputs follow from their inputs alone. Any node that is not known is taken to depend on the mesh.
PURE = {
    *("RGB", "VALUE", "MATH", "VECT_MATH", "MIX", "MIX_RGB", "VALTORGB", "RGBTOBW", "HUE_SAT", "INVERT", "GAMMA"),
    *("BRIGHTCONTRAST", "CURVE_RGB", "CURVE_VEC", "CURVE_FLOAT", "MAP_RANGE", "CLAMP", "MAPPING", "VECTOR_ROTATE"),
    *("SEPARATE_COLOR", "COMBINE_COLOR", "SEPXYZ", "COMBXYZ", "SEPRGB", "COMBRGB", "SEPHSV", "COMBHSV"),
    *("BLACKBODY", "WAVELENGTH", "NORMAL", "LIGHT_PATH", "LIGHT_FALLOFF"),
}
PROCEDURAL = {
    *("TEX_NOISE", "TEX_VORONOI", "TEX_WAVE", "TEX_CHECKER", "TEX_BRICK", "TEX_GRADIENT", "TEX_MAGIC", "TEX_GABOR"),
    "TEX_WHITE_NOISE",
}
FACING = ("FRESNEL", "LAYER_WEIGHT")
VIEW_OUTPUTS = {
    ("TEX_COORD", "Camera"),
    ("TEX_COORD", "Window"),
    ("TEX_COORD", "Reflection"),
    ("NEW_GEOMETRY", "Incoming"),
}
NOT_IN_CYCLES = ("SHADERTORGB", "SCRIPT")


@dataclass
class Dependencies:
    uv_maps: set[str] = field(default_factory=set)
    """Their names; "" is the one that renders."""
    images: list[tuple[Any, Texture | None]] = field(default_factory=list)
    """Each Image Texture node, and its UV map and Mapping if that is all there is to its coordinates."""
    is_procedural: bool = False
    """Whether it has detail that does not come from images."""
    on_mesh: bool = False
    on_size: bool = False
    """Whether a bump's slope follows from the size of the surface."""
    on_place: bool = False
    on_position: bool = False
    """Whether it stays where it is while the mesh bends through it, as Generated coordinates do not."""
    object_outputs: set[str] = field(default_factory=set)
    """Of Object Info nodes."""
    object_properties: set[str] = field(default_factory=set)
    instancer_properties: set[str] = field(default_factory=set)
    """Those of them that an instancer has the first say in."""
    scene_properties: set[str] = field(default_factory=set)
    """Those of them that the view layer, scene or world gives."""
    on_view: list[str] = field(default_factory=list)
    not_in_cycles: list[str] = field(default_factory=list)
    """Node names, as in `on_view`."""

    @property
    def on_object(self) -> bool:
        return bool(self.object_outputs or self.object_properties)


def find_dependencies(sources: Iterable[Socket], uv_maps: Container[str]) -> Dependencies:
    """Finds what a node tree depends on. `uv_maps` are the names of the mesh's."""
    found, queue = Dependencies(), [source for source in dict.fromkeys(sources) if source.kind]
    seen = set(queue)
    for source in queue:
        fresh = [s for s in dict.fromkeys(_visit(source, found, uv_maps)) if s.kind and s not in seen]
        queue += fresh
        seen.update(fresh)
    return found


def _visit(source: Socket, found: Dependencies, uv_maps: Container[str]) -> list[Socket]:
    """Notes what one node adds, and returns the inputs that are still to be followed."""
    kind, node = source.kind, source.node
    if kind == "TEX_IMAGE":
        return _visit_image(source, found, uv_maps)
    if (uv_map := uv_map_of(source)) is not None and (kind != "ATTRIBUTE" or uv_map in uv_maps):
        found.uv_maps.add(uv_map)
        found.is_procedural = True
    elif kind in PROCEDURAL:
        vector = node.inputs.get("Vector")
        found.on_mesh |= bool(vector and vector.enabled and not source.input("Vector").kind)
        found.is_procedural = True
    elif kind == "NORMAL_MAP" and node.space == "TANGENT":
        found.uv_maps.add(node.uv_map)
    elif kind in ("BUMP", "DISPLACEMENT"):
        found.on_size = True
    elif kind in FACING or (kind, source.socket.identifier) == ("NEW_GEOMETRY", "Backfacing"):
        found.on_view.append(node.name)
    elif kind == "OBJECT_INFO":
        found.object_outputs.add(source.socket.identifier)
        found.on_place |= source.socket.identifier == "Location"
    elif kind == "ATTRIBUTE" and node.attribute_type != "GEOMETRY":
        found.object_properties.add(node.attribute_name)
        found.instancer_properties |= {node.attribute_name} if node.attribute_type == "INSTANCER" else set()
        found.scene_properties |= {node.attribute_name} if node.attribute_type == "VIEW_LAYER" else set()
    elif kind in NOT_IN_CYCLES:
        found.not_in_cycles.append(node.name)
    elif kind not in PURE:
        _visit_geometry(source, found)
    return source.inputs()


def _visit_image(source: Socket, found: Dependencies, uv_maps: Container[str]) -> list[Socket]:
    node, vector = source.node, source.input("Vector")
    if node.image is None:
        return []
    sampling = read_sampling(source, Texture(""))
    if sampling and sampling.uv_map and sampling.uv_map not in uv_maps:
        sampling = None
    found.images.append((node, sampling))
    found.on_mesh |= node.projection == "BOX"
    if sampling or not vector.kind:
        found.uv_maps.add(sampling.uv_map if sampling else "")
    return [] if sampling else [vector]


def _visit_geometry(source: Socket, found: Dependencies) -> None:
    kind, node, output = source.kind, source.node, source.socket.identifier
    found.on_mesh = found.is_procedural = True
    if (kind, output) in VIEW_OUTPUTS or kind == "CAMERA" or getattr(node, "convert_to", "") == "CAMERA":
        found.on_view.append(node.name)
    found.on_size |= kind in ("AMBIENT_OCCLUSION", "BEVEL", "WIREFRAME")
    found.on_position |= (kind, output) in (("TEX_COORD", "Object"), ("NEW_GEOMETRY", "Position"))
    if kind == "TEX_COORD":
        found.on_place |= output == "Object" and node.object is not None
    elif kind == "NEW_GEOMETRY":
        found.on_place |= output in ("Position", "Normal", "True Normal", "Tangent")
    else:
        found.on_place |= kind in ("VECT_TRANSFORM", "TEX_ENVIRONMENT")
