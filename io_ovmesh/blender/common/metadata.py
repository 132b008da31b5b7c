"""The one store of what a file held that Blender has no place for: a dataclass, as JSON on a datablock.

It is saved in `.blend` files, so fields may be added, with defaults, but not changed.
"""

import json
from dataclasses import dataclass
from typing import Any, ClassVar, Self

CUSTOM_PROPERTY = "_ovmesh_scene"


@dataclass
class Metadata:
    """A holder is a datablock, or one of our property groups."""

    PROPERTY: ClassVar[str] = "memory"
    """One of the holder's `ovmesh` properties, or CUSTOM_PROPERTY."""

    @classmethod
    def find(cls, holder: Any) -> Self | None:
        """Loads what a holder has, if anything. Fields that this release does not know are ignored."""
        if cls.PROPERTY == CUSTOM_PROPERTY:
            stored = holder.get(CUSTOM_PROPERTY)
        else:
            stored = holder and getattr(getattr(holder, "ovmesh", holder), cls.PROPERTY)
        known = cls.__dataclass_fields__.keys() - {"PROPERTY"} if stored else ()
        return cls(**{name: value for name, value in json.loads(stored).items() if name in known}) if stored else None

    @classmethod
    def of(cls, holder: Any) -> Self:
        return cls.find(holder) or cls()

    def store(self, holder: Any) -> None:
        defaults = vars(type(self)())
        text = json.dumps({name: value for name, value in vars(self).items() if value != defaults[name]})
        if self.PROPERTY != CUSTOM_PROPERTY:
            setattr(getattr(holder, "ovmesh", holder), self.PROPERTY, text)
        elif text != "{}" or CUSTOM_PROPERTY in holder:
            holder[CUSTOM_PROPERTY] = text
