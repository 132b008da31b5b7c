"""Overload's XML, in which every value is the text of an element, and a vector has an element for each component."""

import string
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ...model.errors import OvmeshError
from ...model.vertices import LARGEST_FLOAT
from ..common.xml_input import Node as Element
from ..common.xml_input import fault, to_number
from ..common.xml_trees import ensure_child

NO_ASSET = "?"

Value = bool | int | float | str | Sequence[float]


def read_text(holder: Element, name: str) -> str:
    return holder.findtext(name) or ""


def read_reference(holder: Element, name: str) -> str:
    """Reads an asset's path; empty for none."""
    path = read_text(holder, name).strip(string.whitespace)
    return "" if path == NO_ASSET else path


def read_bool(holder: Element, name: str, default: bool) -> bool:
    word = read_text(holder, name).strip().lower()
    return word not in ("false", "0") if word else default


def read_float(holder: Element, name: str, default: float) -> float:
    element = holder.find(name)
    if element is None or not (element.text or "").strip():
        return default
    value = to_number(element, "text", element.text or "")
    if not abs(value) <= LARGEST_FLOAT:
        raise fault(element, f"<{name}> is not a finite number")
    return value


def read_int(holder: Element, name: str, default: int = 0) -> int:
    word = read_text(holder, name).strip()
    try:
        return int(word) if word else default
    except ValueError:
        raise fault(ensure_child(holder, name), f"<{name}> holds {word[:40]!r}, which is not a whole number") from None


def read_vector(holder: Element, name: str, default: Sequence[float]) -> tuple[float, ...]:
    element = holder.find(name)
    return tuple(
        part if element is None else read_float(element, axis, part)
        for axis, part in zip("xyzw", default, strict=False)
    )


def read_like(holder: Element, defaults: Mapping[str, Any]) -> dict[str, Any]:
    """Reads the fields that `defaults` names, each as its default's type. A text is an asset's path."""
    readers: dict[type, Any] = {bool: read_bool, int: read_int, float: read_float, tuple: read_vector}
    return {
        name: read_reference(holder, name) if isinstance(value, str) else readers[type(value)](holder, name, value)
        for name, value in defaults.items()
    }


def fill(element: Element, value: Value) -> None:
    if isinstance(value, bool):
        element.text = str(value).lower()
    elif isinstance(value, float):
        if not abs(value) <= LARGEST_FLOAT:
            raise OvmeshError(f"the {element.tag!s} {value} is not a number that Overload can hold")
        element.text = str(np.float32(value + 0.0)).removesuffix(".0")
    elif isinstance(value, int | str):
        try:
            element.text = str(value) or None  # As it would be after reading.
        except ValueError as error:
            raise OvmeshError(f"XML cannot hold the {element.tag!s} {value!r}") from error
    else:
        put(element, **dict(zip("xyzw", map(float, value), strict=False)))


def put(holder: Element, /, **values: Any) -> None:
    for name, value in values.items():
        fill(ensure_child(holder, name), value)


def put_missing(holder: Element, /, **values: Any) -> None:
    """Adds a field unless it is there: one that Blender has no say in, and the editor may have set."""
    put(holder, **{name: value for name, value in values.items() if holder.find(name) is None})
