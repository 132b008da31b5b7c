"""Keeps the attributes and elements of a `.scene` file that the model has no place for, and puts them back.

An element that is read only in part is kept without that part, and is joined to the one that is written in its place.
"""

from collections.abc import Iterator
from copy import deepcopy
from html import escape

from lxml import etree

from ....model.errors import OvmeshError
from ....model.report import Report
from ....model.scene import HasExtras
from ...common.xml_input import Node as Element
from ...common.xml_trees import as_text, parse_element
from .values import property_value, read_finite

TRANSFORM = ("position", "rotation", "quaternion", "scale")
DIRECTIONS = ("normal", "directionVector", "direction")
USER_DATA = ("userData", "user_data")
ATTACHED = ("entity", "light", "camera")
IN_ATTACHED = (*TRANSFORM, *DIRECTIONS, *USER_DATA)
COLOURS = ("colourAmbient", "colourBackground", "colourDiffuse", "colourSpecular")
WITH_OWN_EXTRAS = ("scene", "node", *ATTACHED, "animation")
READ_CHILDREN = {
    "scene": (*USER_DATA, *ATTACHED, "nodes", "environment"),
    "nodes": (*TRANSFORM, *ATTACHED, "node"),
    "environment": (*ATTACHED, "colourAmbient", "colourBackground"),
    "node": (*TRANSFORM, *USER_DATA, *ATTACHED, "node", "animations"),
    "entity": (*IN_ATTACHED, "subentities"),
    "subentities": ("subentity",),
    "light": (*IN_ATTACHED, "colourDiffuse", "colourSpecular", "lightAttenuation", "lightRange", "lightSourceSize"),
    "camera": (*IN_ATTACHED, "clipping"),
    "animations": ("animation",),
    "animation": ("keyframe",),
    "keyframe": (*TRANSFORM, "translation"),
    "userData": ("property",),
}
READ_ATTRIBUTES = {
    "scene": ("formatVersion",),
    "node": ("name",),
    "entity": ("name", "meshFile", "material", "materialName", "visible", "castShadows"),
    "subentity": ("index", "materialName"),
    "light": ("name", "type", "visible", "castShadows", "powerScale", "power"),
    "lightAttenuation": ("range", "constant", "linear", "quadratic", "quadric"),
    "lightRange": ("inner", "outer", "falloff"),
    "lightSourceSize": ("width", "height"),
    "camera": ("name", "fov", "aspectRatio", "projectionType", "type", "orthoHeight"),
    "clipping": ("near", "far", "nearPlaneDist", "farPlaneDist"),
    "animation": ("name", "length", "enable", "loop", "interpolationMode", "rotationInterpolationMode"),
    "keyframe": ("time",),
    "property": ("name", "type", "data", "value"),
    "rotation": (*"wxyz", "qw", "qx", "qy", "qz", "axisX", "axisY", "axisZ", "angle", "angleX", "angleY", "angleZ"),
    **dict.fromkeys(("position", "scale", *DIRECTIONS), tuple("xyz")),
    **dict.fromkeys(COLOURS, tuple("rgb")),
}
WRITTEN_AS = {"quaternion": "rotation", "translation": "position", "user_data": "property"}
# What tells an element from its siblings.
KEYS = {"subentity": "index", "property": "name", "keyframe": "time"}
TIME_DIGITS = 4


def _is_read(element: Element, parent: Element) -> bool:
    if element.tag == "animation" and element.find("keyframe") is None:
        return False
    return element.tag in READ_CHILDREN.get(str(parent.tag), ())


def _unread_part(element: Element) -> Element:
    tag = WRITTEN_AS.get(str(element.tag), str(element.tag))
    read = READ_ATTRIBUTES.get(tag, ())
    part = etree.Element(tag, {name: value for name, value in element.items() if name not in read})
    if tag != "userData" and (element.text or "").strip():
        part.text = element.text
    if tag == "property" and element.get("type") not in (None, type(property_value(element)).__name__):
        part.set("type", element.get("type", ""))
    for place, inner in enumerate(element):
        if not _is_read(inner, element):
            part.append(deepcopy(inner))
        elif inner.tag not in WITH_OWN_EXTRAS and ((rest := _unread_part(inner)).attrib or len(rest) or rest.text):
            if key := KEYS.get(str(rest.tag)):
                rest.set(key, inner.get(key, str(place) if key == "index" else ""))
            (etree.SubElement(part, "userData") if inner.tag == "user_data" else part).append(rest)
    return part


def store_extras(part: Element, holder: HasExtras) -> None:
    holder.attributes = dict(part.items())
    holder.extras = [escape(part.text, quote=False)] if part.text else []
    holder.extras += map(as_text, part)


def keep_extras(element: Element, holder: HasExtras) -> None:
    """Stores in the holder what the reader does not take from its element."""
    store_extras(_unread_part(element), holder)


def parse_extras(holder: HasExtras) -> Element:
    """Returns the holder's attributes and extras as one element. Text that was broken in a `.blend` is refused."""
    kept = parse_element(f"<kept>{''.join(holder.extras)}</kept>", "kept") if holder.extras else etree.Element("kept")
    try:
        kept.attrib.update(holder.attributes)
    except ValueError as error:
        raise OvmeshError(f"XML cannot hold the attributes {holder.attributes!r}") from error
    return kept


def _key_of(element: Element) -> tuple[object, ...]:
    if element.tag == "keyframe":
        return element.tag, round(read_finite(element, "time"), TIME_DIGITS)
    return element.tag, element.get(KEYS[str(element.tag)]) if element.tag in KEYS else None


def restore_extras(element: Element, kept: Element) -> None:
    """Adds to a written element what was kept of it."""
    for name, value in kept.items():
        # A property of a type that we do not know was read as text.
        if name not in element.attrib or (element.tag, name, element.get(name)) == ("property", "type", "str"):
            element.set(name, value)
    element.text = kept.text or element.text
    written = {_key_of(inner): inner for inner in element if _is_read(inner, element)} if len(kept) else {}
    for inner in list(kept):
        if not _is_read(inner, element) or inner.tag in WITH_OWN_EXTRAS:
            element.append(inner)
        elif _key_of(inner) in written:
            restore_extras(written[_key_of(inner)], inner)
        # Any other is part of a value that is gone, such as a deleted property.
        elif inner.tag == "subentity" or inner.tag not in READ_ATTRIBUTES:
            written[_key_of(inner)] = etree.SubElement(element, inner.tag)
            restore_extras(written[_key_of(inner)], inner)


def merge_extras(first: HasExtras, second: HasExtras, report: Report) -> None:
    """Adds a second scene's attributes and extras to the first's. Where both set one thing, the first's stays."""
    ours, theirs = parse_extras(first), parse_extras(second)
    for name, value in theirs.items():
        ours.set(name, ours.get(name, value))
    ours.text = ours.text or theirs.text
    _add_children(ours, theirs, report)
    store_extras(ours, first)


def _add_children(ours: Element, theirs: Element, report: Report) -> None:
    def identity(element: Element) -> object:
        is_setting = ours.tag == "environment" or element.tag in ("terrain", "terrainGroup")
        return element.tag, is_setting or element.get("name") or content(element)

    def content(element: Element) -> object:
        return tuple((e.tag, len(e), frozenset(e.items()), (e.text or "").strip()) for e in element.iter())

    present = {identity(element): content(element) for element in ours}
    lists = {element.tag: element for element in ours if _is_list(element)} if ours.tag == "kept" else {}
    for element in list(theirs):
        if element.tag in lists and _is_list(element):
            # Loaders read only the first <externals> or <environment>.
            lists[element.tag].attrib.update({**element.attrib, **lists[element.tag].attrib})
            _add_children(lists[element.tag], element, report)
        elif identity(element) not in present:
            ours.append(element)
        elif present[identity(element)] != content(element):
            subject = f"<{element.tag!s}> {element.get('name', '')}".strip()
            report.warn(
                "A scene that was imported earlier has these elements too, so the new ones were left out", subject
            )


def _is_list(element: Element) -> bool:
    return element.tag in ("nodes", "environment", "externals") or not (element.attrib or element.text)


def unread_tags(holder: HasExtras, tag: str) -> Iterator[str]:
    """Yields the tags of the elements that a scene or node keeps whole."""
    for inner in parse_extras(holder):
        parent, elements = (str(inner.tag), list(inner)) if inner.tag in ("nodes", "environment") else (tag, [inner])
        yield from (str(element.tag) for element in elements if element.tag not in READ_CHILDREN[parent])
