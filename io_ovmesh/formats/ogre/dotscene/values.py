"""The small elements of a `.scene` file, in each spelling that exporters have for them."""

import math
import re

import numpy as np

from ....geometry import quaternions
from ....model.scene import Colour, UserData
from ....model.vertices import LARGEST_FLOAT, Array
from ...common.xml_input import Node as Element
from ...common.xml_input import fault, read_number

WHOLE_NUMBER = re.compile(r"\s*[-+]?\d{1,10}\s*")


def read_finite(element: Element, name: str, default: float = 0.0) -> float:
    value = read_number(element, name, default) if element.get(name, "").strip() else default
    if not abs(value) <= LARGEST_FLOAT:
        raise fault(element, f"{name}={element.get(name)!r} of <{element.tag!s}> is not a finite number")
    return value


def read_first_of(element: Element, names: tuple[str, ...], default: float) -> float:
    return next((read_finite(element, name, default) for name in names if name in element.attrib), default)


def read_bool(word: str | None, default: bool) -> bool:
    return default if word is None else word.strip().lower().startswith(("1", "t", "y"))


def child(element: Element, *tags: str) -> Element | None:
    return next((found for tag in tags for found in element.iterchildren(tag)), None)


def read_vector(element: Element | None, default: float = 0.0) -> Array:
    """Reads a vector. A missing component is 0, as in Ogre; `default` fills a missing element."""
    return np.full(3, default) if element is None else np.array([read_finite(element, axis) for axis in "xyz"])


def read_colour(element: Element | None) -> Colour | None:
    return None if element is None else tuple(read_finite(element, part) for part in "rgb")


def turn(axis: Array, angle: float) -> Array:
    length = np.linalg.norm(axis) or 1
    return quaternions.normalise(np.array([math.cos(angle / 2), *(axis / length * math.sin(angle / 2))]))


def read_rotation(element: Element | None) -> Array:
    names = () if element is None else element.attrib
    if element is not None and "qw" not in names:
        if "axisX" in names:
            return turn(
                np.array([read_finite(element, f"axis{axis}") for axis in "XYZ"]), read_finite(element, "angle")
            )
        if "angleX" in names:
            x, y, z = (turn(np.eye(3)[n], math.radians(read_finite(element, f"angle{a}"))) for n, a in enumerate("XYZ"))
            return quaternions.multiply(quaternions.multiply(x, y), z)
    prefix = "q" if "qw" in names else ""
    parts = np.array([0.0 if element is None else read_finite(element, prefix + part) for part in "wxyz"])
    return parts if parts.any() else np.array(quaternions.IDENTITY)


def aimed_along(direction: Array) -> Array:
    """Returns the shortest turn that takes -Z to a direction."""
    x, y, z = direction
    return turn(
        np.array([y, -x, 0]) if x or y else np.array([0.0, 1, 0]), math.atan2(math.hypot(x, y), -z) * bool(x or y or z)
    )


def read_user_data(element: Element) -> UserData:
    """Reads Ogre's `userData/property`, blender2ogre's older `user_data`, and OgreMax's plain text."""
    found: UserData = {}
    for holder in element.iterchildren("userData", "user_data"):
        for entry in holder.iterchildren("property") if holder.tag == "userData" else [holder]:
            found[entry.get("name", "")] = property_value(entry)
        if holder.text and holder.text.strip():
            found["userData"] = holder.text.strip()
    return found


def property_value(entry: Element) -> bool | int | float | str:
    """Reads a property. What is not of its stated type stays text."""
    kind, words = entry.get("type", ""), entry.get("data", entry.get("value", ""))
    if kind == "bool":
        return read_bool(words, False) or words.strip().lower() == "on"
    if kind == "int" and WHOLE_NUMBER.fullmatch(words) and -(2**31) <= int(words) < 2**31:
        return int(words)
    try:
        return float(words.replace(",", ".")) if kind == "float" else words
    except ValueError:
        return words
