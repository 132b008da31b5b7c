"""What speakers, light probes and the Overload Actor panel mean to an actor."""

from dataclasses import dataclass, field
from typing import Any

import bpy
import numpy as np

from ...formats.overload.actor_fields import GLOBAL, LOCAL, ActorFields, Fields
from .metadata import Metadata
from .properties import settings_of

PART_TYPES = ("SPEAKER", "LIGHT_PROBE")


@dataclass
class ActorMetadata(Metadata):
    """On the `actor` settings of an imported object."""

    shown: dict[str, Any] = field(default_factory=dict)
    """The ActorFields that Blender showed after the import. Only what differs from them goes into the actor."""
    is_part: bool = False
    """Whether this speaker, probe or rigid body was a component of its parent's actor."""

    def shown_fields(self) -> ActorFields:
        return ActorFields(**self.shown)


def scripts_of(obj: bpy.types.Object) -> list[str]:
    return [script.name for script in settings_of(obj).actor.scripts if script.name.strip()]


def speaker_fields(obj: bpy.types.Object, clip: str) -> Fields:
    speaker: Any = obj.data
    return {
        "autoplay": not speaker.muted,
        "spatial": speaker.attenuation > 0,
        "volume": speaker.volume,
        "looped": settings_of(obj).actor.loops,
        "pitch": speaker.pitch,
        "attenuation_threshold": speaker.distance_reference,
        "audio_clip": clip,
    }


def probe_fields(obj: bpy.types.Object, scale: Any) -> Fields:
    """Returns a probe's fields under its scale in the world, which Overload does not apply."""
    probe: Any = obj.data
    x, y, z = np.abs(scale).tolist()
    if probe.type == "SPHERE":
        size = tuple(side * probe.influence_distance for side in (x, z, y))
    else:
        size = (x, z * probe.influence_distance if probe.type == "PLANE" else z, y)
    volume = probe.type == "SPHERE" and (probe.parallax_type if probe.use_custom_parallax else probe.influence_type)
    return {
        "influence_policy": GLOBAL if settings_of(obj).actor.is_global else LOCAL,
        "influence_size": size,
        "box_projection": volume == "BOX",
    }
