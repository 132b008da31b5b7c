"""Turns an options dataclass into an operator's properties and panels."""

from collections.abc import Callable, Collection
from typing import Any, TypeVar

import bpy

from ...model.option_fields import Description, Options, described

Operator = TypeVar("Operator", bound=type)


def _property(default: object, description: Description) -> Any:
    texts: dict[str, Any] = {"name": description.label, "description": description.help, "default": default}
    if not description.metadata:
        texts["options"] = {"SKIP_SAVE"}
    if description.choices is not None:
        return bpy.props.EnumProperty(items=[(key, *text) for key, text in description.choices.items()], **texts)
    if isinstance(default, bool):
        return bpy.props.BoolProperty(**texts)
    if description.limits is None:
        return bpy.props.StringProperty(**texts)
    low, high = description.limits
    if isinstance(default, int):
        return bpy.props.IntProperty(min=int(low), max=int(high), **texts)
    return bpy.props.FloatProperty(min=low, max=high, precision=5 if high < 0.5 else 3, **texts)


def with_options(kind: type[Options]) -> Callable[[Operator], Operator]:
    """Gives an operator a property for each option."""

    def add(operator: Operator) -> Operator:
        for name, default, description in described(kind):
            operator.__annotations__[name] = _property(default, description)
        return operator

    return add


def draw_options(
    operator: bpy.types.Operator,
    kind: type[Options],
    panels: dict[str, bool],
    idle: Collection[str] = (),
    extras: Callable[[str, bpy.types.UILayout], None] | None = None,
) -> None:
    """Draws the groups in `panels`, each open or closed at first; `idle` options are greyed."""
    layout: Any = operator.layout
    layout.use_property_split, layout.use_property_decorate = True, False
    for group, starts_open in {"": True, **panels}.items():
        body = layout
        if group:
            header, body = layout.panel(f"{operator.bl_idname}_{group}", default_closed=not starts_open)
            header.label(text=group)
        if body:
            for name, _, description in described(kind):
                if description.group == group:
                    row = body.row()
                    row.active = name not in idle
                    row.prop(operator, name)
                    if description.automatic and not getattr(operator.properties, name):
                        row.label(text="Auto")
            if extras:
                extras(group, body)
