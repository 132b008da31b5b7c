"""Goes through the properties of a datablock.

Every property is read but those that are listed here, so one that a later Blender adds costs time and not freshness.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import bpy
import numpy as np

from ...common import access, arrays, compat
from ...common.metadata import CUSTOM_PROPERTY
from ...common.selection import VISIBILITY_PATHS
from ...common.temp_scene import FRAME_PATH, SCENE_NAME
from ..animation.rest_values import OBJECT_REST, PROPERTY_PATH, REST, Channel
from .influences import Reach, reach_of

IGNORED = {
    "bpy_struct": (
        *("rna_type", "select", "select_head", "select_tail", "active", "is_active", "show_expanded"),
        *("select_control_point", "select_left_handle", "select_right_handle", "hide_select"),
    ),
    "ID": (
        *("users", "original", "tag", "preview", "asset_data", "library", "library_weak_reference", "override_library"),
        *("is_library_indirect", "use_fake_user", "use_extra_user", "animation_data"),
    ),
    # Drivers, and where objects, bones and shape keys stand, are described apart.
    "AnimData": ("drivers",),
    "Object": (
        *OBJECT_REST,
        *("matrix_world", "matrix_local", "matrix_basis", "bound_box", "dimensions", "mode", "motion_path"),
        *("active_material", "active_material_index", "active_shape_key", "active_shape_key_index", "cycles"),
        *("color", "display", "display_type", "show_name", "show_axis", "show_wire", "show_in_front"),
    ),
    "PoseBone": (
        *REST,
        *("matrix", "matrix_basis", "matrix_channel", "head", "tail", "length"),
        *("bone", "parent", "child", "motion_path", "custom_shape", "color", "hide"),
    ),
    "ShapeKey": ("data", "points", "value"),
    "Modifier": ("execution_time", "panels", "node_warnings"),
    "ClothModifier": ("solver_result", "hair_grid_min", "hair_grid_max", "hair_grid_resolution"),
    "PointCache": ("info", "is_outdated", "is_frame_skip", "point_caches"),
    "Constraint": ("error_location", "error_rotation"),
    "Bone": ("children", "collections", "color", "hide"),
    "Armature": ("edit_bones", "collections", "collections_all", "display_type", "show_names", "show_axes"),
    # An export stores these. Its handles are compared in their place.
    "BoneSettings": ("handle", "shown_name"),
    "ArmatureSettings": ("last_bones",),
    "FCurve": ("keyframe_points", "sampled_points", "color", "hide", "lock"),
    "ActionGroup": ("channels", "colors"),
    "Node": ("location", "location_absolute", "dimensions", "width", "height"),
    "Collection": ("exporters",),
}
KEY_FIELDS = ("co", "handle_left", "handle_right")
EASING_FIELDS = ("back", "amplitude", "period")
BEZIER = 2
HOLDERS = ("POINTER", "COLLECTION")
INDEXED_PATH = re.compile(r"(?P<path>.*?)(?:\[(?P<index>\d+)\])?")

Properties = list[tuple[str, bool]]
"""The name of each property that counts, and whether it is one plain value."""


class NotComparableError(Exception):
    """Something may have changed in a way that no property shows."""


class PropertyLists(dict[type, Properties]):
    """The properties that count, by the type of a struct."""

    def of(self, struct: Any) -> Properties:
        if type(struct) not in self:
            ignored = {name for base in type(struct).__mro__ for name in IGNORED.get(base.__name__, ())}
            # Other add-ons' settings can lead anywhere. A driver that reads one is described by its value.
            has_add_ons = isinstance(struct, bpy.types.ID | bpy.types.PoseBone | bpy.types.Bone)
            self[type(struct)] = [
                (one.identifier, not (one.type in HOLDERS or getattr(one, "is_array", False) or one.is_enum_flag))
                for one in struct.bl_rna.properties
                if one.identifier not in ignored and not (has_add_ons and one.is_runtime and one.identifier != "ovmesh")
            ]
        return self[type(struct)]


def _find_holder(block: Any, path: str) -> tuple[Any, str] | None:
    """Returns the struct that holds the property at a path, and the property's name."""
    with suppress(ValueError):
        if parts := PROPERTY_PATH.fullmatch(path):
            holder = block.path_resolve(parts["holder"]) if parts["holder"] else block
            name = parts["name"] or bpy.utils.unescape_identifier(parts["key"])
            return (holder, name) if isinstance(holder, bpy.types.bpy_struct) else None
    return None


def _as_users(block: Any) -> Any:
    """Returns the user's scene for one of ours, at which drivers point while that exists."""
    return access.scene() if isinstance(block, bpy.types.Scene) and block.name.startswith(SCENE_NAME) else block


class PropertyWalk:
    """Describes values. It keeps note of the datablocks that they refer to, and does not enter those."""

    def __init__(self, properties: PropertyLists, is_animated: Callable[[Any, Channel], bool]) -> None:
        self._properties, self._is_animated = properties, is_animated
        self.used: dict[Any, None] = {}
        self.reach = Reach.OWN_SPACE
        self._seen: dict[tuple[int, type], int] = {}
        self._left_out: dict[tuple[int, type], list[Channel]] = {}

    def leave_out(self, block: Any, channel: Channel) -> None:
        """Passes over the value of a channel, which only shows the present frame."""
        if found := _find_holder(block, channel[0]):
            holder, name = found
            self._left_out.setdefault((holder.as_pointer(), type(holder)), []).append((name, channel[1]))

    def describe(self, value: Any) -> object:
        if value is None or isinstance(value, bool | int | float | str | bytes):
            return value
        if isinstance(value, bpy.types.ID):
            self.used[value := _as_users(value)] = None
            return value.name_full
        if isinstance(value, bpy.types.bpy_struct):
            return self.describe_struct(value)
        if isinstance(value, dict) or hasattr(value, "to_dict"):
            # An export to Overload stores its actors' ids in the custom property.
            own = "ovmesh", CUSTOM_PROPERTY
            return {name: self.describe(item) for name, item in value.items() if name not in own}
        return [self.describe(item) for item in (sorted(value) if isinstance(value, set) else value)]

    def describe_struct(self, struct: Any) -> object:
        if (key := (struct.as_pointer(), type(struct))) in self._seen:
            return self._seen[key]
        self._seen[key] = len(self._seen)
        if isinstance(struct, bpy.types.FCurve) and not struct.driver:
            return self._describe_curve(struct)
        if isinstance(struct, bpy.types.DriverVariable) and struct.type == "CONTEXT_PROP":
            raise NotComparableError
        self.reach = max(self.reach, reach_of(struct))
        values = {
            name: getattr(struct, name) if is_plain else self.describe(getattr(struct, name))
            for name, is_plain in self._properties.of(struct)
        }
        has_custom = isinstance(struct, bpy.types.ID | bpy.types.PoseBone | bpy.types.Bone)
        custom: Any = self.describe(dict(struct.items())) if has_custom or compat.has_id_inputs(struct) else {}
        for name, index in self._left_out.get(key, ()):
            if (name in values) != (name in custom):
                _blank(values if name in values else custom, name, index)
        return list(values.values()), custom, list(self._describe_rest(struct))

    def _describe_rest(self, struct: Any) -> Iterator[object]:
        if isinstance(struct, bpy.types.ShapeKey):
            yield arrays.checksum(arrays.read(struct.points or struct.data, "co", width=3))
        elif isinstance(struct, bpy.types.FCurve):
            yield self._describe_curve(struct)
        elif isinstance(struct, bpy.types.DriverTarget) and struct.id and struct.data_path:
            yield self._describe_target(_as_users(struct.id), struct.data_path)
        elif isinstance(struct, bpy.types.Bone):
            # A result holds these, and Edit Mode frees them.
            yield struct.as_pointer()
        elif isinstance(struct, bpy.types.Node) and struct.bl_idname == "GeometryNodeInputActiveCamera":
            yield self.describe(access.scene().camera)

    def _describe_target(self, block: Any, whole_path: str) -> object:
        """Describes the property that a driver reads, which may be of any kind and lie in another datablock."""
        parts: Any = INDEXED_PATH.fullmatch(whole_path)
        is_frame = block == access.scene() and whole_path == FRAME_PATH
        if is_frame or self._is_animated(block, (parts["path"], int(parts["index"] or 0))):
            return None
        if found := _find_holder(block, parts["path"]):
            self.used[found[0].id_data] = None
        with suppress(ValueError):
            return self.describe(block.path_resolve(whole_path))
        return None

    def _describe_curve(self, curve: Any) -> object:
        """Describes one of the many thousands that an action may have."""
        keys = curve.keyframe_points
        if curve.data_path in OBJECT_REST:
            self.reach = Reach.WORLD
        tables = [arrays.read(keys, name, width=2) for name in KEY_FIELDS]
        tables.append(kinds := arrays.read(keys, "interpolation", np.uint8))
        if len(kinds) and kinds.max() > BEZIER:
            tables += [arrays.read(keys, "easing", np.uint8), *(arrays.read(keys, name) for name in EASING_FIELDS)]
        if curve.sampled_points:
            tables.append(arrays.read(curve.sampled_points, "co", width=2))
        own = curve.data_path, curve.array_index, curve.mute, curve.extrapolation, curve.group and curve.group.mute
        return own, self.describe(curve.modifiers), arrays.checksum(*tables)


def _blank(values: dict[str, Any], name: str, index: int) -> None:
    """Drops a number, or whether an object is hidden. Export reads other switches as they are now."""
    if isinstance(value := values[name], list):
        values[name] = [None if place == index and type(part) is float else part for place, part in enumerate(value)]
    elif type(value) in (int, float) or name in VISIBILITY_PATHS:
        values[name] = None
