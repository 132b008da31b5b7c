"""Digests of datablocks, which change with whatever could change their export.

Every property is read but those that are listed here, so one that a later Blender adds costs time and not freshness.
"""

from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from math import isfinite
from typing import Any

import bpy
import numpy as np

from ....files.digests import digest
from ....model.vertices import Array
from ...common import arrays, compat
from ...common.clip_sources import find_actions, is_armature
from ...common.dependencies import follows_time, instanced_children, is_animated
from ...common.digests import ShaderDigests, digest_mesh
from ...common.metadata import CUSTOM_PROPERTY
from ...common.properties import settings_of
from ..mesh.evaluation import read_group_weights

TRANSFORM = (
    *("location", "rotation_euler", "rotation_quaternion", "rotation_axis_angle", "scale"),
    *("delta_location", "delta_rotation_euler", "delta_rotation_quaternion", "delta_scale"),
)
IGNORED = {
    "bpy_struct": (
        *("rna_type", "select", "select_head", "select_tail", "active", "is_active", "show_expanded"),
        *("select_control_point", "select_left_handle", "select_right_handle"),
    ),
    "ID": (
        *("users", "original", "tag", "preview", "asset_data", "library", "library_weak_reference", "override_library"),
        *("is_library_indirect", "use_fake_user", "use_extra_user"),
    ),
    # Where it stands is the caller's to compare.
    "Object": (
        *TRANSFORM,
        *("matrix_world", "matrix_local", "matrix_basis", "bound_box", "dimensions", "mode", "motion_path"),
        *("active_material", "active_material_index", "active_shape_key", "active_shape_key_index", "cycles"),
    ),
    "Modifier": ("execution_time", "panels", "node_warnings"),
    "Constraint": ("error_location", "error_rotation"),
    "PoseBone": (
        *("matrix", "matrix_basis", "matrix_channel", "head", "tail", "length"),
        *("bone", "parent", "child", "motion_path", "custom_shape", "color"),
    ),
    "Bone": ("children", "collections", "color"),
    "Armature": ("edit_bones", "collections", "collections_all"),
    # An export stores these. Its handles are compared in their place.
    "BoneSettings": ("handle", "shown_name"),
    "ArmatureSettings": ("last_bones",),
    "ShapeKey": ("data", "points"),
    "FCurve": ("keyframe_points", "sampled_points", "color", "hide", "lock"),
    "ActionGroup": ("channels", "colors"),
    "Node": ("location", "location_absolute", "dimensions", "width", "height"),
    "Collection": ("exporters",),
}
WALKED = (
    *(bpy.types.Object, bpy.types.Armature, bpy.types.Key, bpy.types.Action, bpy.types.Collection, bpy.types.NodeTree),
    *(bpy.types.Curve, bpy.types.Lattice, bpy.types.Texture, bpy.types.Camera, bpy.types.Light),
)
"""The datablocks whose properties show all of their content."""
MATERIAL_SETTINGS = ("name_full", "blend_method", "surface_render_method", "use_backface_culling")
KEY_FIELDS = ("co", "handle_left", "handle_right")
EASING_FIELDS = ("back", "amplitude", "period")
BEZIER = 2
HOLDERS = ("POINTER", "COLLECTION")

Properties = list[tuple[str, bool]]
"""The name of each property that counts, and whether it is one plain value."""


class NotComparableError(Exception):
    """Something may have changed in a way that no property shows."""


@dataclass
class _Described:
    digest: str = ""
    used: dict[Any, None] = field(default_factory=dict)
    """The datablocks that it refers to."""
    sees_world: bool = False
    """Whether it could act otherwise if all objects were moved alike."""


class BlockDigests:
    """For one export."""

    def __init__(self) -> None:
        self._materials = ShaderDigests()
        self._known: dict[tuple[Any, ...], _Described] = {}
        self._properties: dict[type, Properties] = {}
        self._weights: dict[bpy.types.Mesh, str] = {}
        self.of_material = cache(self._describe_material)

    def of_all(
        self, objects: Iterable[bpy.types.Object], to_file: Array, with_actions: bool, weighed: Collection[Any] = ()
    ) -> object:
        """Describes objects and all that they refer to, but for the vertex weights of those that were `weighed`."""
        sees_world = False
        found: dict[Any, object] = dict.fromkeys(objects)
        for block in (waiting := list(found)):
            described = self._describe_block(block)
            found[block] = block.session_uid, described.digest, block in weighed or self._weights_of(block)
            used, sees_world = list(described.used), sees_world or described.sees_world
            # Not remembered with the rest, since our own temporary copies are among them at times.
            used += instanced_children(block) if isinstance(block, bpy.types.Object) else ()
            if with_actions and (is_armature(block) or is_animated(block) or isinstance(block, bpy.types.Key)):
                actions = find_actions(block)
                found[block] = found[block], [(action, slot and slot.handle) for action, slot in actions.items()]
                used += actions
            for other in used:
                if other not in found and (with_actions or not isinstance(other, bpy.types.Action)):
                    found[other] = None
                    waiting.append(other)
        places = [
            [tuple(getattr(obj, name)) for name in TRANSFORM]
            if sees_world or obj.parent
            else round_matrix(to_file @ np.array(obj.matrix_basis))
            for obj in found
            if isinstance(obj, bpy.types.Object)
        ]
        return found, places, sees_world and round_matrix(to_file)

    def of_settings(self, mesh: bpy.types.Mesh) -> object:
        """Describes our settings on a mesh, but for those of submeshes, which its slots hold."""
        settings = settings_of(mesh)
        return [getattr(settings, name) for name, is_plain in _properties_of(settings, self._properties) if is_plain]

    def _describe_material(self, material: bpy.types.Material) -> object:
        own = [getattr(material, name, None) for name in MATERIAL_SETTINGS], material.diffuse_color[:]
        return own, bool(compat.shader_tree(material)), settings_of(material).name_only, self._materials.of(material)

    def _weights_of(self, block: Any) -> str:
        if not (isinstance(block, bpy.types.Object) and isinstance(block.data, bpy.types.Mesh) and block.vertex_groups):
            return ""
        if block.data not in self._weights:
            weights = read_group_weights(block.data)
            self._weights[block.data] = arrays.checksum(weights.vertices, weights.bones, weights.values)
        return self._weights[block.data]

    def _describe_block(self, block: Any) -> _Described:
        # An export takes the action off while it looks at the objects at rest.
        data = getattr(block, "animation_data", None)
        if (key := (block, data and data.action, data and data.use_nla)) not in self._known:
            walk = _Walk(block, self._properties)
            self._known[key] = _Described(
                digest(ascii(self._content_of(block, walk)).encode()), walk.used, walk.sees_world
            )
        return self._known[key]

    def _content_of(self, block: Any, walk: "_Walk") -> object:
        if isinstance(block, bpy.types.Material):
            return self.of_material(block)
        if isinstance(block, bpy.types.Image):
            return self._materials.of(block)
        if follows_time(block) or not isinstance(block, (*WALKED, bpy.types.Mesh)):
            raise NotComparableError
        if isinstance(block, bpy.types.Mesh):
            held = block.shape_keys, block.animation_data, block.materials, settings_of(block)
            return block.name_full, digest_mesh(block), walk.describe(held)
        return walk.describe_struct(block)


def _properties_of(struct: Any, known: dict[type, Properties]) -> Properties:
    if type(struct) not in known:
        known[type(struct)] = _list_properties(struct)
    return known[type(struct)]


def _list_properties(struct: Any) -> Properties:
    ignored = {name for base in type(struct).__mro__ for name in IGNORED.get(base.__name__, ())}
    # Other add-ons' settings can lead anywhere. A driver that reads one is described by its value.
    has_add_ons = isinstance(struct, bpy.types.ID | bpy.types.PoseBone | bpy.types.Bone)
    return [
        (one.identifier, not (one.type in HOLDERS or getattr(one, "is_array", False) or one.is_enum_flag))
        for one in struct.bl_rna.properties
        if one.identifier not in ignored and not (has_add_ons and one.is_runtime and one.identifier != "ovmesh")
    ]


def _sees_world(struct: Any) -> bool:
    """Tells whether it is a constraint, driver or modifier that may read the world's coordinates."""
    if isinstance(struct, bpy.types.Modifier):
        return getattr(struct, "texture_coords", "") == "GLOBAL"
    return isinstance(struct, bpy.types.Constraint | bpy.types.Driver)


class _Walk:
    """Goes through the properties of one datablock."""

    def __init__(self, block: Any, properties: dict[type, Properties]) -> None:
        self._properties = properties
        self.used: dict[Any, None] = {}
        self.sees_world = isinstance(block, bpy.types.NodeTree)
        self._seen: dict[tuple[int, type], int] = {}
        data = getattr(block, "animation_data", None)
        curves = compat.curves_of(data.action, compat.slot_of(data)) if data and data.action else ()
        self._keyed = {(curve.data_path, curve.array_index) for curve in curves if not (curve.mute or curve.is_empty)}

    def describe(self, value: Any) -> object:
        if value is None or isinstance(value, bool | int | float | str | bytes):
            return value
        if isinstance(value, bpy.types.ID):
            self.used[value] = None
            return value.name_full
        if isinstance(value, bpy.types.bpy_struct):
            return self.describe_struct(value)
        if isinstance(value, dict) or hasattr(value, "to_dict"):
            # An export to Overload stores its actors' ids in the custom property.
            own = "ovmesh", CUSTOM_PROPERTY
            return [(name, self.describe(item)) for name, item in value.items() if name not in own]
        return [self.describe(item) for item in (sorted(value) if isinstance(value, set) else value)]

    def describe_struct(self, struct: Any) -> object:
        if (key := (struct.as_pointer(), type(struct))) in self._seen:
            return self._seen[key]
        self._seen[key] = len(self._seen)
        if isinstance(struct, bpy.types.FCurve) and not struct.driver:
            return self._describe_curve(struct)
        if isinstance(struct, bpy.types.DriverVariable) and struct.type == "CONTEXT_PROP":
            raise NotComparableError
        self.sees_world |= _sees_world(struct)
        values = {
            name: getattr(struct, name) if is_plain else self.describe(getattr(struct, name))
            for name, is_plain in _properties_of(struct, self._properties)
        }
        if self._keyed and isinstance(struct, bpy.types.PoseBone | bpy.types.ShapeKey):
            self._drop_keyed(values, struct.path_from_id())
        return list(values.values()), list(self._describe_rest(struct))

    def _drop_keyed(self, values: dict[str, Any], path: str) -> None:
        """Leaves out what only shows the present frame."""
        for name in values.keys() & {*TRANSFORM, "value"}:
            parts = values[name] if isinstance(values[name], list) else [values[name]]
            values[name] = [None if (f"{path}.{name}", n) in self._keyed else part for n, part in enumerate(parts)]

    def _describe_rest(self, struct: Any) -> Iterator[object]:
        if isinstance(struct, bpy.types.ShapeKey):
            yield arrays.checksum(arrays.read(struct.points or struct.data, "co", width=3))
        elif isinstance(struct, bpy.types.FCurve):
            yield self._describe_curve(struct)
        elif isinstance(struct, bpy.types.DriverTarget) and struct.id and struct.data_path:
            with suppress(ValueError):
                yield self.describe(struct.id.path_resolve(struct.data_path))  # type: ignore[func-returns-value]
        elif isinstance(struct, bpy.types.Bone):
            # A result holds these, and Edit Mode frees them.
            yield struct.as_pointer()
        if isinstance(struct, bpy.types.ID | bpy.types.PoseBone | bpy.types.Bone) or compat.has_id_inputs(struct):
            yield self.describe(dict(struct.items()))

    def _describe_curve(self, curve: Any) -> object:
        """Describes one of the many thousands that an action may have."""
        keys = curve.keyframe_points
        self.sees_world |= curve.data_path in TRANSFORM
        tables = [arrays.read(keys, name, width=2) for name in KEY_FIELDS]
        tables.append(kinds := arrays.read(keys, "interpolation", np.uint8))
        if len(kinds) and kinds.max() > BEZIER:
            tables += [arrays.read(keys, "easing", np.uint8), *(arrays.read(keys, name) for name in EASING_FIELDS)]
        if curve.sampled_points:
            tables.append(arrays.read(curve.sampled_points, "co", width=2))
        own = curve.data_path, curve.array_index, curve.mute, curve.extrapolation, curve.group and curve.group.mute
        return own, self.describe(curve.modifiers), arrays.checksum(*tables)


def round_matrix(matrix: Array) -> object:
    """Drops what lies below the precision of Blender's matrices, which moving an object and its file alike leaves."""
    rows = matrix[:3].tolist()
    if not isfinite(sum(map(sum, rows))):
        return rows
    size = max(abs(value) for row in rows for value in row[:3]) or 1.0
    return np.float32(size), [round(value / size * 1e6) for row in rows for value in row]
