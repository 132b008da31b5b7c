"""The fields of an actor that a scene's nodes have no place for, and that both Blender and the editor set."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from lxml import etree

from ...files.suffixes import LUA_SUFFIXES
from ..common.xml_input import Node as Element
from ..common.xml_trees import as_text, ensure_child, parse_element
from .actor_reader import COMPONENT_PREFIX, REFLECTION, components, kind_of
from .fields import NO_ASSET, put, put_missing, read_int, read_like, read_text
from .physics import BODY_DEFAULTS, BODY_FIELDS

AUDIO_SOURCE, AUDIO_LISTENER, PROBE = "CAudioSource", "CAudioListener", "CReflectionProbe"
LOCAL, GLOBAL = 0, 1
CAPTURE_ONCE = 1
Fields = dict[str, Any]

SHARED_FIELDS: dict[str, Fields] = {
    AUDIO_SOURCE: {
        "autoplay": False, "spatial": False, "volume": 1.0, "looped": False, "pitch": 1.0,
        "attenuation_threshold": 1.0, "audio_clip": "",
    },
    AUDIO_LISTENER: {},
    PROBE: {"influence_policy": GLOBAL, "influence_size": (10.0, 10.0, 10.0), "box_projection": False},
    **BODY_FIELDS,
}  # fmt: skip
"""Those that Blender has a say in, by component, with the engine's defaults."""
EDITOR_FIELDS: dict[str, Fields] = {
    AUDIO_SOURCE: {"pan": 0.0},
    # The engine makes a probe's cube map before it reads the speed and resolution, so those are its defaults.
    PROBE: {
        "refresh_mode": CAPTURE_ONCE, "capture_speed": 1, "capture_position": (0.0, 0.0, 0.0), "brightness": 1.0,
        "resolution": 512,
    },
    **dict.fromkeys(BODY_FIELDS, BODY_DEFAULTS),
}  # fmt: skip
"""The others, as a new component has them."""


@dataclass
class ActorFields:
    tag: str = ""
    scripts: list[str] = field(default_factory=list)
    is_reflected: bool = True
    components: dict[str, Fields] = field(default_factory=dict)

    def bodies(self) -> dict[str, Fields]:
        return {kind: values for kind, values in self.components.items() if kind in BODY_FIELDS}

    def references(self) -> list[tuple[str, str]]:
        """Returns the kind and reference of each asset. Overload 1.8's scripts, which have no suffix, are none."""
        clip = self.components.get(AUDIO_SOURCE, {}).get("audio_clip")
        scripts = [("script", name) for name in self.scripts if name.lower().endswith(LUA_SUFFIXES)]
        return [("sound", clip), *scripts] if clip else scripts


def read_fields(extras: list[str]) -> ActorFields:
    """Reads the fields from a node's extras."""
    if not extras:
        return ActorFields()
    actor = parse_element(extras[0], "actor")
    parts = components(actor)
    renderer = parts.get("CMaterialRenderer")
    return ActorFields(
        read_text(actor, "tag"),
        list(dict.fromkeys(read_text(script, "type") for script in actor.iterfind("behaviours/behaviour"))),
        renderer is None or bool(read_int(renderer, "visibility_flags", REFLECTION) & REFLECTION),
        {kind: read_like(data, SHARED_FIELDS[kind]) for kind, data in parts.items() if kind in SHARED_FIELDS},
    )


def ensure_component(actor: Element, kind: str) -> Element:
    """Returns the data of an actor's component, which is added if need be."""
    holder = ensure_child(actor, "components")
    component = next((found for found in holder if kind_of(found) == kind), None)
    if component is None:
        component = etree.SubElement(holder, "component")
        put(component, type=COMPONENT_PREFIX + kind)
    return ensure_child(component, "data")


def apply_changes(extras: list[str], before: ActorFields, after: ActorFields, source: Sequence[str] = ()) -> list[str]:
    """Returns a node's extras with what differs between `before` and `after` set. All else stays as it is there.

    A component that is new to them is copied whole from the extras `source`, if those have it.
    """
    if before == after:
        return extras
    actor = parse_element(extras[0] if extras else "<actor><name/><tag/><active/><id/><parent/></actor>", "actor")
    ensure_component(actor, "CTransform")
    if before.tag != after.tag:
        put(actor, tag=after.tag)
    if before.is_reflected != after.is_reflected:
        ensure_component(actor, "CModelRenderer")
        renderer = ensure_component(actor, "CMaterialRenderer")
        others = read_int(renderer, "visibility_flags") & ~REFLECTION
        put(renderer, visibility_flags=others | REFLECTION * after.is_reflected)
    for kind, data in components(parse_element(source[0], "actor")).items() if source else ():
        if kind in after.components and kind not in before.components and kind not in components(actor):
            ensure_component(actor, kind).extend(data)
    _change_components(actor, before.components, after.components)
    if before.scripts != after.scripts:
        _change_scripts(ensure_child(actor, "behaviours"), before.scripts, after.scripts)
    return [as_text(actor)]


def _is_close(old: Any, new: Any) -> bool:
    """Sizes pass through Blender's float32 vertices and matrices."""
    if isinstance(new, float | tuple):
        return old is not None and np.allclose(old, new, rtol=1e-4, atol=1e-6 * np.abs(new).max())
    return bool(old == new)


def _change_components(actor: Element, before: dict[str, Fields], after: dict[str, Fields]) -> None:
    holder, removed = ensure_child(actor, "components"), before.keys() - after.keys()
    holder[:] = [component for component in holder if kind_of(component) not in removed]
    for kind, values in after.items():
        changed = {name for name, value in values.items() if not _is_close(before.get(kind, {}).get(name), value)}
        if changed or kind not in before:
            data = ensure_component(actor, kind)
            written = {name: NO_ASSET if value == "" else value for name, value in values.items()}
            put(data, **{name: value for name, value in written.items() if name in changed})
            put_missing(data, **written)
            put_missing(data, **EDITOR_FIELDS.get(kind, {}))


def _change_scripts(holder: Element, before: list[str], after: list[str]) -> None:
    """A script keeps the properties that the editor gave it, and the editor's own scripts come last."""
    present = {read_text(script, "type"): script for script in holder}
    for name in after:
        if name not in before and name not in present:
            present[name] = etree.SubElement(holder, "behaviour")
            put(present[name], type=name, data="")
    names = dict.fromkeys([*after, *(name for name in present if name not in before)])
    holder[:] = [present[name] for name in names if name in present]
