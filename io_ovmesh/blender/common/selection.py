"""Which objects an export takes, and how they belong together. The dialog uses it too, so it needs no numpy."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import bpy

from ...files.names import fold
from ...files.suffixes import COLLISION, DOTSCENE, OVPREFAB, stem_of, suffix_of
from ...model.choices import Scope
from . import access, compat
from .collider_objects import LEVEL_NAME, is_collider, named_shape
from .properties import data_settings_of, settings_of
from .worlds import is_fog_box

SURFACE_TYPES = ("MESH", "CURVE", "FONT", "SURFACE", "META", "CURVES", "POINTCLOUD", "VOLUME")
VISIBILITY_PATHS = ("hide_viewport", "hide_render")
ATTACHMENT = "Ogre Attachment"
"""The name of the Child Of constraint that shows a model on a bone of another."""


def armature_modifiers(obj: bpy.types.Object) -> list[Any]:
    return [m for m in obj.modifiers if isinstance(m, bpy.types.ArmatureModifier) and m.object]


def deforming_armature(obj: bpy.types.Object) -> bpy.types.Object | None:
    modifiers = obj.modifiers and armature_modifiers(obj)
    return modifiers[0].object if modifiers else obj.parent if obj.parent_type == "ARMATURE" else None


def attachment_of(obj: bpy.types.Object) -> Any:
    """Returns the constraint by which an object is attached to a bone, if it is."""
    constraint = obj.constraints.get(ATTACHMENT)
    return constraint if constraint and constraint.type == "CHILD_OF" else None


def attached_model_of(obj: bpy.types.Object) -> bpy.types.Object | None:
    """Returns the attached object that this one is, is deformed by, or is a child of."""
    above = deforming_armature(obj) or obj.parent
    if attachment_of(obj):
        return obj
    return above and (attached_model_of(above) if above.type != "ARMATURE" or attachment_of(above) else None)


def _parent_and_bone(obj: bpy.types.Object) -> tuple[bpy.types.Object | None, str | None]:
    """Returns what an object hangs on, by a Child Of constraint or else as a child, and on which bone."""
    for constraint in obj.constraints or ():
        if isinstance(constraint, bpy.types.ChildOfConstraint) and constraint.enabled and constraint.influence == 1:
            target = constraint.target
            if target and target.type == "ARMATURE" and constraint.subtarget:
                return target, constraint.subtarget
            if target and constraint.name == ATTACHMENT and not attachment_of(target) and target.parent != obj:
                return target, None
    return obj.parent, obj.parent_bone if obj.parent_type == "BONE" else None


def armature_of(obj: bpy.types.Object) -> bpy.types.Object | None:
    """Returns the rig that an object is, is deformed by, or hangs below."""
    if obj.type == "ARMATURE":
        return obj
    carrier = _parent_and_bone(obj)[0]
    return deforming_armature(obj) or (carrier and armature_of(carrier))


def parent_bone_of(obj: bpy.types.Object) -> str | None:
    """Returns the bone that carries an object, or one of its parents."""
    carrier, bone = _parent_and_bone(obj)
    return None if carrier is None else bone if carrier.type == "ARMATURE" else parent_bone_of(carrier)


def carriers_of(obj: bpy.types.Object) -> list[bpy.types.Object]:
    """Returns what an object hangs on, what that hangs on, and so on."""
    found: list[bpy.types.Object] = []
    while (carrier := _parent_and_bone(found[-1] if found else obj)[0]) and carrier not in found:
        found.append(carrier)
    return found


def empties_on_bones(armature: bpy.types.Object) -> list[bpy.types.Object]:
    """Returns the plain Empties of the scene that hang on an armature's bones, by name."""
    empties = (obj for obj in access.scene().objects if obj.type == "EMPTY" and obj.empty_display_type != "IMAGE")
    found = (obj for obj in empties if parent_bone_of(obj) and armature_of(obj) == armature)
    return sorted(
        (obj for obj in found if not (has_content(obj) or lod_of(obj) or attached_model_of(obj))),
        key=lambda obj: obj.name_full,
    )


def lod_of(obj: bpy.types.Object) -> tuple[bpy.types.Object, int] | None:
    """Returns the object that this one is a level of detail of, and which level."""
    match = LEVEL_NAME.fullmatch(obj.name)
    if match is None:
        return None
    child = obj.parent if obj.parent and obj.parent.type in SURFACE_TYPES else None
    base = child or bpy.data.objects.get(match[1])
    return (base, int(match[2])) if base else None


def lods_by_base() -> dict[bpy.types.Object, dict[int, bpy.types.Object]]:
    levels: dict[bpy.types.Object, dict[int, bpy.types.Object]] = {}
    for obj in access.scene().objects:
        if found := lod_of(obj):
            levels.setdefault(found[0], {})[found[1]] = obj
    return levels


def is_solid_only(obj: bpy.types.Object) -> bool:
    """Tells whether an object is a collider that is never drawn."""
    is_unrendered = obj.rigid_body and obj.hide_render and not has_keyed_visibility(obj, "hide_render")
    return bool(is_unrendered or named_shape(obj)) and is_collider(obj)


def has_content(obj: bpy.types.Object) -> bool:
    return (obj.type in (*SURFACE_TYPES, "ARMATURE") and not is_solid_only(obj)) or (
        obj.instance_type == "COLLECTION" and bool(obj.instance_collection)
    )


def has_keyed_visibility(obj: bpy.types.Object, *paths: str) -> bool:
    """Tells whether an action or a driver hides the object at times: by one of `paths`, or in either way."""
    if (data := obj.animation_data) is None:
        return False
    players: list[Any] = [data, *(strip for track in data.nla_tracks for strip in track.strips)]
    curves = (c for one in players if one.action for c in compat.curves_of(one.action, compat.slot_of(one)))
    return any(curve.data_path in (paths or VISIBILITY_PATHS) for curve in chain(data.drivers, curves))


def is_hidden_for_now(obj: bpy.types.Object) -> bool:
    """Tells whether animation hides the object on this frame."""
    return obj.hide_viewport and has_keyed_visibility(obj, "hide_viewport")


def _shown_collections(layer: bpy.types.LayerCollection) -> Iterator[bpy.types.Collection]:
    if layer.is_visible:
        yield layer.collection
    for child in layer.children:
        yield from _shown_collections(child)


def visible_objects() -> list[bpy.types.Object]:
    """Returns those that are shown, and those that only their animation hides on this frame."""
    layer = access.view_layer()
    shown = set(_shown_collections(layer.layer_collection))
    return [
        obj
        for obj in layer.objects
        if obj
        and not is_fog_box(obj)
        and (
            obj.visible_get()
            or (is_hidden_for_now(obj) and not obj.hide_get() and not shown.isdisjoint(obj.users_collection))
        )
    ]


def expand_selection(objects: Iterable[bpy.types.Object]) -> list[bpy.types.Object]:
    """Returns the objects with the visible meshes of their armatures, and without levels of detail and bone shapes."""
    chosen = dict.fromkeys(objects)
    armatures = {obj for obj in chosen if obj.type == "ARMATURE"}
    if armatures:
        of_rigs = (obj for obj in visible_objects() if armature_of(obj) in armatures)
        chosen |= dict.fromkeys(obj for obj in of_rigs if attached_model_of(obj) in (None, *armatures))
    shapes = {bone.custom_shape for obj in armatures if obj.pose for bone in obj.pose.bones}
    return [obj for obj in chosen if obj not in shapes and not ((level := lod_of(obj)) and level[0] in chosen)]


def with_merged_objects(
    objects: Sequence[bpy.types.Object], collections: Mapping[bpy.types.Object, bpy.types.Collection]
) -> list[bpy.types.Object]:
    """Adds the visible objects that are merged with a chosen one, since their file would lose them otherwise."""
    wanted = {collections[obj] for obj in objects if obj in collections}
    others = (obj for obj in visible_objects() if collections.get(obj) in wanted) if wanted else ()
    return list(dict.fromkeys([*objects, *(obj for obj in others if has_content(obj) and not lod_of(obj))]))


def objects_in_scope(scope: Scope, path: Path | None = None) -> list[bpy.types.Object]:
    """Returns the objects to export, the active one first, with lights, cameras and empties."""
    layer = access.view_layer()
    if scope == Scope.AUTO and path and suffix_of(path) == DOTSCENE:
        scope = Scope.VISIBLE  # A prop that was left selected must not wipe the rest of a level.
    objects = [] if scope == Scope.VISIBLE else [obj for obj in layer.objects.selected if obj]
    has_colliders = path and suffix_of(path) == COLLISION and any(map(is_solid_only, objects))
    if scope == Scope.AUTO and not (has_colliders or any(map(has_content, objects))):
        objects = _imported_from(path) if path else []
    if scope == Scope.VISIBLE or (scope == Scope.AUTO and not objects):
        objects = visible_objects()
    active = layer.objects.active
    return expand_selection(sorted(objects, key=lambda obj: obj != active))


def _imported_from(path: Path) -> list[bpy.types.Object]:
    kind = "ARMATURE" if ".skeleton" in path.name.lower() else "MESH"
    found = [
        obj
        for obj in access.view_layer().objects
        if obj
        and obj.type == kind
        and fold(stem_of(Path(data_settings_of(obj).file_name))) == fold(stem_of(path))
        and not lod_of(obj)
    ]
    # Of several imports of one file, the one that is shown or active is meant.
    return sorted(found, key=lambda obj: (not obj.visible_get(), obj != access.view_layer().objects.active))[:1]


def rigs_among(objects: Sequence[bpy.types.Object]) -> list[bpy.types.Object]:
    """Returns the armatures of a file's objects. The first keeps its handles: an imported one, else a topmost."""
    return sorted(
        {armature for obj in objects if (armature := armature_of(obj))},
        key=lambda a: (not settings_of(access.armature_data(a)).imported, bool(parent_bone_of(a)), a.name_full),
    )


def objects_for_overload(scope: Scope, path: Path) -> list[bpy.types.Object]:
    if scope == Scope.AUTO:
        return (suffix_of(path) == OVPREFAB and objects_in_scope(Scope.SELECTED)) or objects_in_scope(Scope.VISIBLE)
    return objects_in_scope(scope)
