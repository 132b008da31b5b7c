"""Every difference between the Blender versions that are supported, 4.2 and later."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import bpy

from ...model.errors import OvmeshError
from .state import override_attributes

HAS_ACTION_SLOTS = bpy.app.version >= (4, 4)
PATH_OPTIONS: Any = {"SKIP_PRESET", *(["PATH_SUPPORTS_BLEND_RELATIVE"] if bpy.app.version >= (4, 5) else [])}
"""For an operator's `filepath` that may start with `//`."""

Slot = Any
"""An ActionSlot, or None before Blender 4.4."""
Player = Any
"""What plays an action: animation data, or an NLA strip."""
Curves = Any
"""What has `fcurves` and `groups`: a slot's channel bag, or the action itself before Blender 4.4."""
CYCLES_SEES_PAINT = bpy.app.version >= (5, 2)
"""Older versions, such as 4.3, bake from an image's file although it was painted since."""
MAY_RACE = bpy.app.version >= (4, 4)
"""Drivers lag in 5.2 and not in 4.3; see `has_racing_drivers`. The versions between are taken to lag."""


def shader_tree(material: bpy.types.Material) -> bpy.types.ShaderNodeTree | None:
    """Returns the node tree; None where nodes are off. From Blender 5 on they cannot be, and asking warns."""
    return material.node_tree if bpy.app.version >= (5, 0) or material.use_nodes else None


def turn_on_nodes(holder: Any) -> Any:
    """Returns the node tree of a material or world. Before Blender 5, a new one has none."""
    if holder.node_tree is None:
        holder.use_nodes = True
    return holder.node_tree


def new_curves(action: Any, owner: bpy.types.ID) -> tuple[Curves, Slot]:
    """Makes room in a new action for the curves of one datablock."""
    if not HAS_ACTION_SLOTS:
        action.id_root = owner.id_type
        return action, None
    slot = action.slots.new(owner.id_type, owner.name)
    return action.layers.new("Layer").strips.new(type="KEYFRAME").channelbag(slot, ensure=True), slot


def slots_for(action: Any, owner: bpy.types.ID) -> Iterator[Slot]:
    """Returns the action's slots that could animate a datablock of this type."""
    if HAS_ACTION_SLOTS:
        yield from (slot for slot in action.slots if slot.target_id_type in (owner.id_type, "UNSPECIFIED"))
    else:
        yield None


def objects_with_slots(action: bpy.types.Action) -> list[tuple[bpy.types.Object, Slot]]:
    """Returns the objects that an action has slots for, by the slot that each last used, else by name."""
    slots: Any = getattr(action, "slots", ())
    if not HAS_ACTION_SLOTS or len(slots) < 2:
        return []
    objects: Any = bpy.data.objects
    last_used = ((obj, obj.animation_data and obj.animation_data.last_slot_identifier) for obj in objects)
    found = ((obj, slots.get(identifier or "") or slots.get(f"OB{obj.name}")) for obj, identifier in last_used)
    return [(obj, slot) for obj, slot in found if slot]


def curves_of(action: Any, slot: Slot) -> list[bpy.types.FCurve]:
    if not HAS_ACTION_SLOTS:
        return list(action.fcurves)
    bags = [strip.channelbag(slot) for layer in action.layers for strip in layer.strips] if slot else []
    return [curve for bag in bags if bag for curve in bag.fcurves]


def slot_of(player: Player) -> Slot:
    return player.action_slot if HAS_ACTION_SLOTS else None


def assign_action(player: Player, action: bpy.types.Action | None, slot: Slot) -> None:
    if HAS_ACTION_SLOTS:
        player.action = action
        if action is not None:
            player.action_slot = slot
        return
    with suppress(RuntimeError):  # Blender 4.3 raises where it refuses; 4.2 does not.
        player.action = action
    if player.action != action:
        # A later Blender lets one action serve several kinds of datablock. This one plays it, but will not assign it.
        with override_attributes(action, id_root=player.id_data.id_type):
            player.action = action


@contextmanager
def keep_action(data: Player) -> Iterator[None]:
    """Puts back the assigned action, and the slot that Blender would choose of the next one."""
    action, slot, last_slot = data.action, slot_of(data), HAS_ACTION_SLOTS and data.last_slot_identifier
    try:
        yield
    finally:
        assign_action(data, action, slot)
        if HAS_ACTION_SLOTS and data.last_slot_identifier != last_slot:
            data.last_slot_identifier = last_slot


def has_racing_drivers(block: Any) -> bool:
    """Tells whether it is a rig with drivers on itself and on bones, so that those bones lag at random."""
    data = getattr(block, "pose", None) and block.animation_data
    return bool(MAY_RACE and data and len({c.data_path.startswith("pose.") for c in data.drivers}) > 1)


def has_id_inputs(struct: object) -> bool:
    """Tells whether it is a Geometry Nodes modifier that keeps its inputs as custom properties, as before 5.2."""
    return isinstance(struct, bpy.types.NodesModifier) and not hasattr(struct, "properties")


def start_gpu() -> None:
    """Makes drawing possible where Blender has no window."""
    import gpu

    if not bpy.app.background:
        return
    if not hasattr(gpu, "init"):
        raise OvmeshError(
            f"drawing without a window needs a Blender that has gpu.init, such as 5.2; this is {bpy.app.version_string}"
            ". In its window, use Sidebar > Engine > Preview File"
        )
    try:
        gpu.init()
    except (SystemError, RuntimeError) as error:
        raise OvmeshError(f"drawing needs a graphics driver, for which Mesa's software one will do: {error}") from error
