"""Which objects are colliders, and which of them make one body. The dialog uses it too, so it needs no numpy."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import bpy

from . import access
from .metadata import CUSTOM_PROPERTY, Metadata
from .properties import settings_of

PREFIXES = {"UBX_": "BOX", "USP_": "SPHERE", "UCP_": "CAPSULE", "UCX_": "CONVEX_HULL"}
COPY_NUMBER = re.compile(r"\.\d+$")
NUMBER = re.compile(r"(_\d+)?(\.\d+)?$")
LEVEL_NAME = re.compile(r"(.*)_LOD_([1-9]\d*)(\.\d+)?")
Bodies = dict[bpy.types.Object, list[bpy.types.Object]]


def named_shape(obj: bpy.types.Object) -> str:
    """Returns the collision shape that a mesh object's name asks for, if any."""
    shape = PREFIXES.get(obj.name[:4], "")
    return shape if shape and obj.type == "MESH" and not _is_named_by_file(obj) else ""


def _is_named_by_file(obj: bpy.types.Object) -> bool:
    """Tells whether an import gave the name: `USP_45.mesh` is a pistol, and must come out again."""
    mesh = settings_of(access.mesh_of(obj))
    name, imported = (COPY_NUMBER.sub("", name) for name in (obj.name, settings_of(obj).shown_name))
    return bool(mesh.identity) and (name == imported or mesh.file_name.startswith(name + "."))


def is_collider(obj: bpy.types.Object) -> bool:
    # A level of detail that was copied from a solid object has a rigid body too.
    return bool((obj.rigid_body and obj.type == "MESH") or named_shape(obj)) and not LEVEL_NAME.fullmatch(obj.name)


def is_compound(obj: bpy.types.Object | None) -> bool:
    return bool(obj and obj.rigid_body and obj.rigid_body.collision_shape == "COMPOUND")


@dataclass
class SpacerMetadata(Metadata):
    PROPERTY = CUSTOM_PROPERTY

    is_spacer: bool = False


def is_spacer(obj: bpy.types.Object) -> bool:
    """Tells whether an empty was only put between a compound and bodies of their own, which it would take as parts."""
    return obj.type == "EMPTY" and is_compound(obj.parent) and SpacerMetadata.of(obj).is_spacer


def is_trigger(body: Any) -> bool:
    """Tells whether a rigid body is in no collision collection, so that in Blender too it stops nothing."""
    return not any(body.collision_collections)


def set_trigger(body: Any, trigger: bool) -> None:
    if trigger != is_trigger(body):
        body.collision_collections = [not trigger, *[False] * (len(body.collision_collections) - 1)]


class Owners:
    """Finds what colliders belong to. Use one for many objects, since Blender searches its whole list for a name."""

    @cached_property
    def _by_name(self) -> dict[tuple[str, bpy.types.Library | None], bpy.types.Object]:
        return {(obj.name, obj.library): obj for obj in bpy.data.objects}

    def owner_of(self, obj: bpy.types.Object) -> bpy.types.Object | None:
        """Returns the object that a collider is for: its parent, or else the `Crate` of `UBX_Crate_01`."""
        if obj.parent or not named_shape(obj):
            return obj.parent
        name = obj.name[4:]
        # A copy of both is `Crate.001` and `UBX_Crate_01.001`.
        names = (name, NUMBER.sub(r"\2", name), COPY_NUMBER.sub("", name), NUMBER.sub("", name))
        return next((found for one in names if (found := self._by_name.get((one, obj.library)))), None)

    def body_of(self, obj: bpy.types.Object) -> bpy.types.Object:
        """Returns the object whose body a collider is part of, which may be itself."""
        seen = {obj}
        while is_collider(obj) and (owner := self.owner_of(obj)) and owner not in seen and obj.parent_type != "BONE":
            if obj.rigid_body and not (is_compound(owner) and obj.parent):
                break
            seen.add(obj := owner)
        return obj

    def group_bodies(self, objects: Iterable[bpy.types.Object], others: Iterable[bpy.types.Object] = ()) -> Bodies:
        """Returns the objects that give each body its shapes, under the object that carries it.

        Parts among `others` come with their body. A part whose body is not among `objects` is a body by itself.
        """
        chosen = set(objects)
        bodies: Bodies = {}
        for obj in sorted(filter(is_collider, chosen.union(others)), key=lambda obj: obj.name_full):
            if (body := self.body_of(obj)) in chosen or obj in chosen:
                bodies.setdefault(body if body in chosen else obj, []).append(obj)
        for body, parts in bodies.items():
            # Named colliders stand in for their owner's own shape, and a compound has none.
            shapes = [part for part in parts if not is_compound(part) and (part != body or named_shape(part))]
            bodies[body] = shapes or [body]
        return bodies
