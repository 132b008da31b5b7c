"""Groups the previewed objects into models, a rig with its meshes or one object, and keeps their volumes."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import bpy
import numpy as np

from ..common import access
from ..common.selection import armature_of
from ..exporter.file_settings import leading_settings, space_of
from .content import Key, key_of
from .from_object import OPTIONS, ObjectPreview, is_deformed, points_as_shown, points_at_rest
from .volumes import Points, Volumes, measure_volumes


@dataclass
class _AtRest:
    points: Points
    is_stale: bool = False


@dataclass
class _Model:
    members: list[Key]
    sources: list[object]
    """What its volumes were measured from. They are compared by identity."""
    placement: bytes
    volumes: Volumes


class ModelVolumes:
    def __init__(self) -> None:
        self.waits = False
        """Whether a rest pose is to be measured again once editing pauses."""
        self._at_rest: dict[int, _AtRest] = {}
        self._models: dict[int, _Model] = {}
        """By the `session_uid` of the rig, or of the one object."""
        self._by_member: dict[Key, _Model] = {}

    def of(self, key: Key) -> Volumes | None:
        """Returns the volumes of an object's model, if they are asked for."""
        return model.volumes if (model := self._by_member.get(key)) else None

    def drawn_with(self, obj: bpy.types.Object) -> Volumes | None:
        """Returns them for only one object of each model."""
        model = self._by_member.get(key_of(obj))
        return model.volumes if model and model.members[0] == key_of(obj) else None

    def outdate(self, uids: Collection[int] | None = None) -> None:
        """Marks the rest pose of some objects as changed, or else of all."""
        for uid, at_rest in self._at_rest.items():
            at_rest.is_stale |= uids is None or uid in uids

    def update(self, built: Mapping[bpy.types.Object, ObjectPreview], of_all: bool, may_wait: bool) -> None:
        """Measures the active model, else the first, or with `of_all` every one. Do not call it while drawing."""
        active, groups = access.view_layer().objects.active, dict[bpy.types.Object, list[bpy.types.Object]]()
        for obj in (obj for obj in built if built[obj].content.parts):
            groups.setdefault(armature_of(obj) or obj, []).append(obj)
        wanted = sorted(groups, key=lambda top: top != (active and (armature_of(active) or active)))
        uids = {obj.session_uid for obj in built}
        self._at_rest = {uid: at_rest for uid, at_rest in self._at_rest.items() if uid in uids}
        self.waits = False
        self._models = {
            top.session_uid: self._measure(top, {obj: built[obj] for obj in groups[top]}, may_wait)
            for top in (wanted if of_all else wanted[:1])
        }
        self._by_member = {key: model for model in self._models.values() for key in model.members}

    def _measure(
        self, top: bpy.types.Object, built: Mapping[bpy.types.Object, ObjectPreview], may_wait: bool
    ) -> _Model:
        sources = [self._rest_points(obj, may_wait) if is_deformed(obj) else shown for obj, shown in built.items()]
        to_file, turn = space_of(leading_settings(list(built)), OPTIONS).to_file, np.eye(4)
        turn[:3, :3] = np.array(top.matrix_world)[:3, :3]
        known, placement = self._models.get(top.session_uid), (to_file @ turn).tobytes()
        if known and known.placement == placement and list(map(id, known.sources)) == list(map(id, sources)):
            volumes = known.volumes
        else:
            placed = (
                (points_as_shown(one), turn @ one.content.to_blender) if isinstance(one, ObjectPreview) else (one, turn)
                for one in sources
            )
            volumes = measure_volumes(placed, to_file)
        return _Model(list(map(key_of, built)), list(sources), placement, volumes)

    def _rest_points(self, obj: bpy.types.Object, may_wait: bool) -> Points:
        known = self._at_rest.get(obj.session_uid)
        # Export's own evaluation does not see what is being edited.
        is_due = known is not None and known.is_stale and obj.mode != "EDIT"
        if known is None or (is_due and not may_wait):
            known = self._at_rest[obj.session_uid] = _AtRest(points_at_rest(obj))
        self.waits |= is_due and may_wait
        return known.points
