"""Finds the datablocks that can move an object, and tells which of them change with time."""

from collections import defaultdict
from functools import cached_property
from typing import Any

import bpy

from .selection import has_keyed_visibility

MOVING_TYPES = {
    *("OBJECT", "MESH", "CURVE", "CURVES", "META", "POINTCLOUD", "LATTICE", "ARMATURE", "KEY"),
    *("NODETREE", "TEXTURE", "COLLECTION", "PARTICLE", "CACHEFILE", "SCENE"),
}
# These only spare the measuring of what stands still. Any kind that is not listed is measured.
TIMELESS_MODIFIERS = {
    *("ARMATURE", "ARRAY", "BEVEL", "BOOLEAN", "CAST", "COLLISION", "CORRECTIVE_SMOOTH", "CURVE", "DATA_TRANSFER"),
    *("DECIMATE", "DISPLACE", "EDGE_SPLIT", "HOOK", "LATTICE", "MASK", "MESH_DEFORM", "MIRROR", "MULTIRES", "NODES"),
    *("NORMAL_EDIT", "REMESH", "SCREW", "SHRINKWRAP", "SIMPLE_DEFORM", "SKIN", "SMOOTH", "SOLIDIFY", "SUBSURF"),
    *("SURFACE_DEFORM", "TRIANGULATE", "UV_PROJECT", "UV_WARP", "WEIGHTED_NORMAL", "WELD", "WIREFRAME"),
    *(
        "LAPLACIANDEFORM",
        "LAPLACIANSMOOTH",
        "WARP",
        "VERTEX_WEIGHT_EDIT",
        "VERTEX_WEIGHT_MIX",
        "VERTEX_WEIGHT_PROXIMITY",
    ),
}
TIMED_CONSTRAINTS = {"TRANSFORM_CACHE", "FOLLOW_TRACK", "CAMERA_SOLVER", "OBJECT_SOLVER"}
TIMED_NODES = ("Time", "Simulation", "Bake")
PURE_MODIFIERS = {"WAVE", "BUILD"}
"""They follow the time, and nothing else but their settings."""
UNSEEN_NODES = ("Simulation", "Bake", "GeometryNodeImport")
REPEATED_SIMULATIONS = {"CLOTH", "SOFT_BODY"}
"""Run from their start, they follow their settings, gravity and the obstacles of the scene."""
SIMULATIONS = {*REPEATED_SIMULATIONS, "PARTICLE_SYSTEM", "DYNAMIC_PAINT"}


class Dependencies:
    """Follows every reference between datablocks, whatever holds it. It is good for one export."""

    def __init__(self) -> None:
        self._found: dict[bpy.types.ID, dict[Any, None]] = {}
        self._moving: dict[bpy.types.ID, bool] = {}

    def of(self, obj: bpy.types.ID) -> dict[Any, None]:
        """Returns the object and all that it depends on, nearest first."""
        if obj not in self._found:
            found = self._found[obj] = {obj: None}
            waiting = [obj]
            for block in waiting:
                new = [used for used in self._used_by(block) if used and used not in found]
                found |= dict.fromkeys(new)
                waiting += new
        return self._found[obj]

    def may_move(self, obj: bpy.types.ID) -> bool:
        """Tells whether anything that the object depends on is animated, or follows the time."""
        if obj not in self._moving:
            blocks = () if _is_plain_mesh(obj) else self.of(obj)
            self._moving[obj] = any(is_animated(block) or follows_time(block) for block in blocks)
        return self._moving[obj]

    def follows_simulation(self, owner: Any) -> bool:
        """Tells whether a simulation may move an object, its instances, or shape keys. Its own cloth only bends it."""
        return any(is_simulated(block) and (block != owner or makes_instances(owner)) for block in self.of(owner))

    @cached_property
    def _references(self) -> dict[bpy.types.ID, list[bpy.types.ID]]:
        references = defaultdict(list)
        for used, users in bpy.data.user_map(key_types=MOVING_TYPES).items():  # type: ignore[call-arg]
            for user in users:
                references[user].append(used)
        return references

    def _used_by(self, block: Any) -> list[Any]:
        if isinstance(block, bpy.types.Scene):
            return []  # A driver reads its properties, not its objects.
        if not drivers_of(block):
            # Listing all references of a large file takes longer than a plain object is worth.
            if isinstance(block, bpy.types.Mesh):
                return [block.shape_keys]
            if isinstance(block, bpy.types.Key):
                return []
            if isinstance(block, bpy.types.Object) and not (block.modifiers or block.constraints or block.pose):
                data = block.data if block.data and block.data.id_type in MOVING_TYPES else None
                return [block.parent, data, block.instance_collection, *instanced_children(block)]
        variables = (variable for curve in drivers_of(block) for variable in curve.driver.variables)
        scenes = [bpy.context.scene] if any(variable.type == "CONTEXT_PROP" for variable in variables) else []
        return sorted([*self._references.get(block, ()), *scenes], key=lambda used: used.name_full)


def _is_plain_mesh(obj: Any) -> bool:
    """Tells, quickly, that it is one of the thousands of props of a level that refer to nothing but a mesh."""
    if obj.id_type != "OBJECT" or obj.type != "MESH" or obj.instance_type != "NONE":
        return False
    mesh = obj.data
    return not (
        obj.animation_data or obj.parent or obj.modifiers or obj.constraints or mesh.animation_data or mesh.shape_keys
    )


def makes_instances(obj: bpy.types.Object) -> bool:
    return obj.instance_type != "NONE" or any(m.type in ("NODES", "PARTICLE_SYSTEM") for m in obj.modifiers)


def instanced_children(obj: bpy.types.Object) -> tuple[bpy.types.Object, ...]:
    """Returns the children that an object repeats on its vertices or faces."""
    return obj.children if obj.instance_type in ("VERTS", "FACES") else ()


def drivers_of(block: Any) -> Any:
    return data.drivers if (data := getattr(block, "animation_data", None)) else ()


def is_animated(block: Any) -> bool:
    """Tells whether a datablock holds an action."""
    data = getattr(block, "animation_data", None)
    return bool(data and (data.action or any(track.strips for track in data.nla_tracks)))


def follows_time(block: Any) -> bool:
    """Tells whether a datablock may change from frame to frame without an action."""
    if any(_reads_frame(curve.driver) for curve in drivers_of(block)):
        return True
    if isinstance(block, bpy.types.NodeTree):
        return any(word in node.bl_idname for node in block.nodes for word in TIMED_NODES)
    if isinstance(block, bpy.types.Object):
        return any(map(_is_timed, block.modifiers)) or any(
            constraint.type in TIMED_CONSTRAINTS for constraint in block.constraints
        )
    return False


def has_unseen_inputs(block: Any) -> bool:
    """Tells whether Python, a cache or a file may decide what a datablock does on a frame."""
    if any(_runs_python(curve.driver) for curve in drivers_of(block)):
        return True
    if isinstance(block, bpy.types.NodeTree):
        return any(word in node.bl_idname for node in block.nodes for word in UNSEEN_NODES)
    if isinstance(block, bpy.types.Object):
        return any(_is_timed(modifier) and not _is_repeatable(modifier) for modifier in block.modifiers) or any(
            constraint.type in TIMED_CONSTRAINTS for constraint in block.constraints
        )
    return isinstance(block, bpy.types.Image) and block.source in ("SEQUENCE", "MOVIE")


def _is_repeatable(modifier: Any) -> bool:
    """Tells whether a modifier does the same each time that export plays it. A bake may be of an earlier scene."""
    if modifier.type in REPEATED_SIMULATIONS:
        return not (modifier.point_cache.is_baked or modifier.point_cache.use_external)
    return modifier.type in PURE_MODIFIERS


def _runs_python(driver: bpy.types.Driver) -> bool:
    return driver.type == "SCRIPTED" and not driver.is_simple_expression


def _is_timed(modifier: Any) -> bool:
    if modifier.type == "PARTICLE_SYSTEM" and modifier.particle_system.settings.type == "HAIR":
        return bool(modifier.show_viewport and modifier.particle_system.use_hair_dynamics)
    return bool(modifier.show_viewport and modifier.type not in TIMELESS_MODIFIERS)


def _reads_frame(driver: bpy.types.Driver) -> bool:
    if _runs_python(driver) or (driver.type == "SCRIPTED" and "frame" in driver.expression):
        return True
    return any("frame" in target.data_path for variable in driver.variables for target in variable.targets)


def is_simulated(block: Any) -> bool:
    """Tells whether each frame of a datablock comes from the one before."""
    if isinstance(block, bpy.types.NodeTree):
        return any("Simulation" in node.bl_idname for node in block.nodes)
    return any(m.type in SIMULATIONS and _is_timed(m) for m in getattr(block, "modifiers", ()))


def is_hidden_by_keys(evaluated: bpy.types.Object) -> bool:
    """Tells whether animation hides an evaluated object, in the viewport or in renders."""
    return any(
        getattr(evaluated, path) and has_keyed_visibility(evaluated.original, path)  # type: ignore[arg-type]
        for path in ("hide_viewport", "hide_render")
    )
