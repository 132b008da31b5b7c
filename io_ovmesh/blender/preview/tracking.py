"""Keeps the buffers of the previewed objects up with the scene, and rebuilds as little as it can."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import bpy

from ...model.report import Report
from ..common import access
from ..common.mesh_metadata import normal_map_of
from ..common.selection import expand_selection, has_content, visible_objects
from .content import Key, key_of
from .from_object import ObjectPreview, build
from .materials import read_materials
from .pose_cache import CachedPose, cache_pose, is_same_pose

MAX_LIVE_TRIANGLES = 100_000
PAUSE_SECONDS = 0.3
SHADING = (bpy.types.Material, bpy.types.Image, bpy.types.ShaderNodeTree)


@dataclass
class Entry:
    key: Key
    built: ObjectPreview
    pose: CachedPose | None
    stale: bool = False
    waiting: bool = False
    """Whether a refresh has left it stale, until editing pauses."""
    tangent_uv_maps: list[str] | None = None
    """What the materials' normal maps asked for when it was built."""


class Tracker:
    """Handlers only take notes, through `notice`; `refresh` does the work, where datablocks may be made."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self.entries: dict[int, Entry] = {}
        """By `session_uid`, which outlasts renaming and undo."""
        self.rebuilds = 0
        self._clock = clock
        self._last_edit = -PAUSE_SECONDS
        self._choice_changed = self._shading_changed = True
        self._building = False

    @property
    def is_settled(self) -> bool:
        return self._has_paused and not self._choice_changed and not any(e.stale for e in self.entries.values())

    @property
    def _has_paused(self) -> bool:
        return self._clock() - self._last_edit >= PAUSE_SECONDS

    def choose_again(self) -> None:
        self._choice_changed = True

    def distrust_all(self) -> None:
        self._choice_changed = self._shading_changed = True
        for entry in self.entries.values():
            self._outdate(entry)

    def notice(self, depsgraph: bpy.types.Depsgraph) -> None:
        if self._building:
            return
        self._choice_changed = True
        reshaped: set[int] = set()
        moved: dict[int, Any] = {}
        for update in depsgraph.updates:
            block: Any = update.id and update.id.original
            if isinstance(block, SHADING):
                self._shading_changed = True
            elif isinstance(block, bpy.types.Collection) or (block and update.is_updated_geometry):
                reshaped.add(block.session_uid)
            if isinstance(block, bpy.types.Object) and update.is_updated_transform:
                moved[block.session_uid] = block
        for uid, entry in self.entries.items():
            instanced = entry.built.instanced
            # Children that are instanced on their parent keep their place in it when it moves.
            rearranged = any(uid not in moved or moved[o].parent != moved[uid] for o in instanced & moved.keys())
            carried = (
                uid in reshaped
                and uid in moved
                and entry.pose is not None
                and moved[uid].data.session_uid not in reshaped
                and is_same_pose(entry.pose, moved[uid].evaluated_get(depsgraph))
            )
            if (uid in reshaped and not carried) or instanced & reshaped or rearranged:
                self._outdate(entry)

    def _outdate(self, entry: Entry) -> None:
        entry.stale, self._last_edit = True, self._clock()

    def refresh(self, scope: str) -> bool:
        """Whether anything may look different now."""
        depsgraph = bpy.context.evaluated_depsgraph_get()
        if not self._choice_changed and not (self._has_paused and any(e.stale for e in self.entries.values())):
            return False
        objects = {obj.session_uid: obj for obj in _objects_in(scope)}
        self.entries = {uid: self.entries[uid] for uid in objects if uid in self.entries}
        for uid, entry in self.entries.items():
            entry.key, entry.built.content.name = key_of(objects[uid]), objects[uid].name
            if self._shading_changed:
                self._assign_materials(entry)
        self._choice_changed = self._shading_changed = False
        if due := [objects[uid] for uid in (*self._due(), *(uid for uid in objects if uid not in self.entries))]:
            self._rebuild(due, depsgraph)
        return True

    def _due(self) -> list[int]:
        """The lightest of the stale ones, as many as can keep up with editing; all of them once it pauses."""
        due, total = [], 0
        for triangles, uid in sorted((e.built.content.triangle_count, u) for u, e in self.entries.items() if e.stale):
            total += triangles
            if total <= MAX_LIVE_TRIANGLES or self._has_paused:
                due.append(uid)
            else:
                self.entries[uid].waiting = True
        return due

    def _rebuild(self, objects: list[bpy.types.Object], depsgraph: bpy.types.Depsgraph) -> None:
        self._building = True
        try:
            for obj, built in zip(objects, build(objects, depsgraph), strict=True):
                entry = Entry(key_of(obj), built, cache_pose(obj.evaluated_get(depsgraph)))
                self.entries[obj.session_uid] = entry
                self._assign_materials(entry)
                self.rebuilds += 1
            # A temporary datablock makes Blender report an update, which must not count as an edit.
            bpy.context.evaluated_depsgraph_get()
        finally:
            self._building = False

    def _assign_materials(self, entry: Entry) -> None:
        built, report = entry.built, Report()
        materials: list[Any] = [key and bpy.data.materials.get(key) for key in built.materials]
        built.content.materials = read_materials(materials, built.later_uv_maps, report)
        built.content.warnings = built.geometry_warnings + report.lines()
        uv_maps = [node.uv_map if (node := normal_map_of(material)) else "" for material in materials]
        renamed = any(key and not material for key, material in zip(built.materials, materials, strict=True))
        if entry.tangent_uv_maps is not None and (renamed or uv_maps != entry.tangent_uv_maps):
            self._outdate(entry)
        entry.tangent_uv_maps = uv_maps


def _objects_in(scope: str) -> list[bpy.types.Object]:
    layer = access.view_layer()
    if scope == "VISIBLE":
        chosen = visible_objects()
    else:
        active = layer.objects.active
        chosen = [
            obj for obj in (*layer.objects.selected, active if active and active.mode != "OBJECT" else None) if obj
        ]
    shown = [
        obj for obj in expand_selection(chosen) if has_content(obj) and obj.type != "ARMATURE" and obj.visible_get()
    ]
    # Sculpting keeps its strokes from the dependency graph, so the overlay would hide them.
    return [obj for obj in shown if obj.mode != "SCULPT"]
