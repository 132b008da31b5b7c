"""Turns an options dataclass into an operator's properties and panels."""

from collections.abc import Callable, Collection, Sequence
from typing import Any, TypeVar

import bpy

from ...model.option_fields import Description, Options, described

LONGEST_LABEL = 14
"""In characters: a longer one may not fit beside its field in the file browser."""
Operator = TypeVar("Operator", bound=type)


def _property(default: object, description: Description) -> Any:
    texts: dict[str, Any] = {"name": description.label, "description": description.help, "default": default}
    if not description.remembered:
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
    panels: Sequence[str],
    idle: Collection[str] = (),
    extras: Callable[[str, bpy.types.UILayout], None] | None = None,
) -> None:
    """Draws the options of no group, then a closed panel for each group in `panels`. `idle` options are greyed."""
    layout: Any = operator.layout
    layout.use_property_split, layout.use_property_decorate = True, False
    for group in ("", *panels):
        body = layout
        if group:
            header, body = layout.panel(f"{operator.bl_idname}_{group}", default_closed=True)
            header.label(text=group)
        if body:
            for name, _, description in described(kind):
                if description.group == group:
                    _draw_option(body.row(), operator, name, description, name not in idle)
            if extras:
                extras(group, body)


def _draw_option(row: Any, operator: Any, name: str, description: Description, is_active: bool) -> None:
    row.active, value = is_active, getattr(operator.properties, name)
    if len(description.label) > LONGEST_LABEL and not isinstance(value, bool):
        row.use_property_split = False
        split = row.split(factor=0.5)
        left = split.row()
        left.alignment = "RIGHT"
        left.label(text=description.label)
        split.prop(operator, name, text="")
    else:
        row.prop(operator, name)
    if description.automatic and not value:
        row.label(text="Auto")
