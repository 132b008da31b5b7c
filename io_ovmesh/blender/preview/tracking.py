"""Keeps the buffers of the previewed objects up with the scene, and rebuilds as little as it can."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import bpy

from ...model.options import ExportOptions
from ...model.report import Report
from ..common import access
from ..common.mesh_metadata import normal_map_of
from ..common.selection import expand_selection, has_content, lods_by_base, visible_objects
from ..exporter.material.scripts import dialect_for_mesh
from .bakes import build_baked, follow_pose
from .colliders import ColliderOutlines
from .content import Key, key_of
from .engine_materials import EngineMaterials
from .from_object import ObjectPreview, build, build_level, is_deformed
from .lighting import SceneLight, read_scene_light
from .materials import read_materials
from .models import ModelVolumes
from .pose_cache import CachedPose, cache_pose, is_same_pose

MAX_LIVE_TRIANGLES = 100_000
PAUSE_SECONDS = 0.3
SHADING = (bpy.types.Material, bpy.types.Image, bpy.types.ShaderNodeTree)


@dataclass(frozen=True)
class Wanted:
    """The settings that decide what is built."""

    scope: str = "SELECTED"
    level: int = 0
    all_volumes: bool = False
    export: ExportOptions = field(default_factory=ExportOptions)
    bake_count: int = 0
    """Changes when an export has baked something."""
    colliders: str = "AUTO"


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
    level: ObjectPreview | None = None
    """The level of detail that is asked for, if it has any."""
    baked_at_rest: ObjectPreview | None = None
    baked: ObjectPreview | None = None
    """With its baked maps, and the UVs that they lie on."""
    seeks_bakes: bool = True
    """Whether the cache of bakes is to be asked once editing pauses."""

    @property
    def shown(self) -> ObjectPreview:
        return self.level or self.baked or self.built

    @property
    def previews(self) -> list[ObjectPreview]:
        return [self.built] if self.shown is self.built else [self.built, self.shown]

    def forget_bakes(self) -> None:
        self.baked_at_rest, self.baked, self.seeks_bakes = None, None, True


class Tracker:
    """Handlers only record changes, through `notice`; `refresh` does the work, where datablocks may be made."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self.entries: dict[int, Entry] = {}
        """By `session_uid`, which outlasts renaming and undo."""
        self.rebuilds = 0
        self.wanted = Wanted()
        self.light: SceneLight | None = None
        self.volumes = ModelVolumes()
        self.colliders = ColliderOutlines()
        self._materials = EngineMaterials()
        self._clock = clock
        self._last_edit = -PAUSE_SECONDS
        self._choice_changed = self._shading_changed = True
        self._building = False

    @property
    def is_settled(self) -> bool:
        return self._has_paused and not self._choice_changed and not self._has_work

    @property
    def _has_work(self) -> bool:
        is_stale = any(entry.stale for entry in self.entries.values())
        waits = self._materials_wait or self.volumes.waits or self.colliders.waits
        return is_stale or waits or bool(self._seeking_bakes())

    def _seeking_bakes(self) -> list[int]:
        """Returns the entries that wait for bakes. Export's evaluation does not see what is edited or painted."""
        active = access.view_layer().objects.active
        is_free = active is None or active.mode in ("OBJECT", "POSE")
        return [uid for uid, entry in self.entries.items() if entry.seeks_bakes and is_free]

    @property
    def _materials_wait(self) -> bool:
        return not self._materials.is_settled and not _is_painting()

    @property
    def _has_paused(self) -> bool:
        return self._clock() - self._last_edit >= PAUSE_SECONDS

    def choose_again(self) -> None:
        self._choice_changed = True

    def distrust_all(self) -> None:
        self._choice_changed = self._shading_changed = True
        self._materials.outdate()
        self.volumes.outdate()
        for entry in self.entries.values():
            self._outdate(entry)
            entry.forget_bakes()

    def notice(self, depsgraph: bpy.types.Depsgraph) -> None:
        if self._building:
            return
        self._choice_changed = True
        reshaped: set[int] = set()
        moved: dict[int, Any] = {}
        shaded: list[Any] = []
        is_posed = False
        for update in depsgraph.updates:
            block: Any = update.id and update.id.original
            if isinstance(block, SHADING):
                shaded.append(block)
            elif isinstance(block, bpy.types.Collection) or (block and update.is_updated_geometry):
                reshaped.add(block.session_uid)
            if isinstance(block, bpy.types.Object) and update.is_updated_transform:
                moved[block.session_uid] = block
            is_posed |= isinstance(block, bpy.types.Key) or getattr(block, "type", "") == "ARMATURE"
        if shaded:
            self._shading_changed, self._last_edit = True, self._clock()
            # A painted image or a node group may be in any material.
            is_known = all(isinstance(block, bpy.types.Material) or block.is_embedded_data for block in shaded)
            self._materials.outdate({block.session_uid for block in shaded} if is_known else None)
            keys = set(map(key_of, shaded))
            for entry in (e for e in self.entries.values() if not (is_known and keys.isdisjoint(e.built.materials))):
                entry.forget_bakes()
        self._last_edit = self._clock() if (moved or reshaped) and not self.colliders.is_light else self._last_edit
        if not is_posed:
            self.volumes.outdate(reshaped | moved.keys())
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
                if not is_posed:
                    entry.forget_bakes()

    def _outdate(self, entry: Entry) -> None:
        entry.stale, self._last_edit = True, self._clock()

    def refresh(self, wanted: Wanted) -> bool:
        """Rebuilds what is stale, and tells whether anything may look different now."""
        depsgraph = bpy.context.evaluated_depsgraph_get()
        if wanted != self.wanted:
            if (wanted.level, wanted.export) != (self.wanted.level, self.wanted.export):
                self.entries.clear()
            for entry in self.entries.values() if wanted.bake_count != self.wanted.bake_count else ():
                entry.seeks_bakes = True
            self.wanted, self._choice_changed = wanted, True
        if not self._choice_changed and not (self._has_paused and self._has_work):
            return False
        self._building = True
        try:
            chosen = _chosen_in(wanted.scope)
            self._update({obj.session_uid: obj for obj in chosen if _is_drawn(obj)}, depsgraph)
            is_kenshi = (wanted.colliders, wanted.export.target) == ("AUTO", "KENSHI")
            self.colliders.update(chosen, "KENSHI" if is_kenshi else wanted.colliders, not self._has_paused)
            # A temporary datablock makes Blender report an update, which must not count as an edit.
            bpy.context.evaluated_depsgraph_get()
        finally:
            self._building = False
        return True

    def _update(self, objects: dict[int, bpy.types.Object], depsgraph: bpy.types.Depsgraph) -> None:
        self.entries = {uid: self.entries[uid] for uid in objects if uid in self.entries}
        for uid, entry in self.entries.items():
            entry.key, entry.shown.content.name = key_of(objects[uid]), objects[uid].name
            if self._shading_changed or (self._has_paused and self._materials_wait):
                self._assign_materials(entry, objects[uid])
        self._choice_changed = self._shading_changed = False
        if due := [objects[uid] for uid in (*self._due(), *(uid for uid in objects if uid not in self.entries))]:
            self._rebuild(due, depsgraph)
        if self._has_paused and (seeking := self._seeking_bakes()):
            self._find_bakes([objects[uid] for uid in seeking])
        entries = self.entries.values()
        self._materials.keep_only({m for e in entries for one in e.previews for m in one.content.engine_materials})
        shadings = [(m.name, m.shading) for entry in entries for m in entry.built.content.engine_materials]
        self.light = read_scene_light(depsgraph, shadings)
        built = {objects[uid]: entry.built for uid, entry in self.entries.items()}
        self.volumes.update(built, self.wanted.all_volumes, may_wait=not self._has_paused)

    def _due(self) -> list[int]:
        """Returns the lightest stale meshes, as many as can keep up with editing; all once it pauses."""
        due, total = [], 0
        for triangles, uid in sorted((e.built.content.triangle_count, u) for u, e in self.entries.items() if e.stale):
            total += triangles
            if total <= MAX_LIVE_TRIANGLES or self._has_paused:
                due.append(uid)
            else:
                self.entries[uid].waiting = True
        return due

    def _rebuild(self, objects: list[bpy.types.Object], depsgraph: bpy.types.Depsgraph) -> None:
        number, options = self.wanted.level, self.wanted.export
        level_objects = lods_by_base() if number else {}
        for obj, built in zip(objects, build(objects, depsgraph), strict=True):
            entry = Entry(key_of(obj), built, cache_pose(obj.evaluated_get(depsgraph)))
            if number and built.content.parts and ((levels := level_objects.get(obj, {})) or options.generated_lods):
                entry.level = build_level(obj, built, levels, number, options)
                built.instanced |= {level.session_uid for level in levels.values()}
            if before := self.entries.get(obj.session_uid):
                entry.baked_at_rest, entry.seeks_bakes = before.baked_at_rest, before.seeks_bakes
                entry.baked = entry.baked_at_rest and follow_pose(entry.baked_at_rest, built)
            self.entries[obj.session_uid] = entry
            self._assign_materials(entry, obj)
            self.rebuilds += 1

    def _find_bakes(self, objects: list[bpy.types.Object]) -> None:
        entries = {obj: self.entries[obj.session_uid] for obj in objects}
        found = build_baked({obj: entry.built for obj, entry in entries.items()}, self.wanted.export)
        for obj, entry in entries.items():
            entry.baked = entry.baked_at_rest = found.get(obj)
            entry.seeks_bakes = False
            if entry.baked and is_deformed(obj):
                entry.baked = follow_pose(entry.baked, entry.built)
            self._assign_materials(entry, obj)

    def _give_materials(self, built: ObjectPreview, obj: bpy.types.Object) -> list[Any]:
        """Gives a content its materials and warnings, and returns Blender's materials."""
        content, report = built.content, Report()
        materials: list[Any] = [key and bpy.data.materials.get(key) for key in built.materials]
        dialect = dialect_for_mesh(self.wanted.export, access.mesh_of(obj) if obj.type == "MESH" else None)
        uses = [use._replace(material=material) for use, material in zip(built.uses, materials, strict=True)]
        may_wait = not self._has_paused or _is_painting()
        content.materials = read_materials(materials, built.later_uv_maps, report)
        content.engine_materials = [self._materials.get(use, dialect, may_wait) for use in uses]
        for material in dict.fromkeys(content.engine_materials):
            report.extend(material.report)
        content.warnings = built.geometry_warnings + report.lines()
        return materials

    def _assign_materials(self, entry: Entry, obj: bpy.types.Object) -> None:
        built, (materials, *_) = entry.built, [self._give_materials(one, obj) for one in entry.previews]
        uv_maps = [node.uv_map if (node := normal_map_of(material)) else "" for material in materials]
        renamed = any(key and not material for key, material in zip(built.materials, materials, strict=True))
        if entry.tangent_uv_maps is not None and (renamed or uv_maps != entry.tangent_uv_maps):
            self._outdate(entry)
        entry.tangent_uv_maps = uv_maps


def _is_painting() -> bool:
    """Tells whether the user paints, when export's textures would have to be encoded anew after each stroke."""
    active = access.view_layer().objects.active
    return bool(active and active.mode == "TEXTURE_PAINT")


def _chosen_in(scope: str) -> list[bpy.types.Object]:
    layer = access.view_layer()
    if scope == "VISIBLE":
        chosen = visible_objects()
    else:
        active = layer.objects.active
        chosen = [
            obj for obj in (*layer.objects.selected, active if active and active.mode != "OBJECT" else None) if obj
        ]
    return expand_selection(chosen)


def _is_drawn(obj: bpy.types.Object) -> bool:
    # Sculpting keeps its strokes from the dependency graph, so the overlay would hide them.
    return has_content(obj) and obj.type != "ARMATURE" and obj.visible_get() and obj.mode != "SCULPT"
