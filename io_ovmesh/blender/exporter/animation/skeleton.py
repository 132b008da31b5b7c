"""Puts a rig's skeleton together, keeping whatever the user has not edited exactly as it was imported."""

from dataclasses import dataclass, field, replace
from typing import Any

import bpy
import numpy as np

from ....files.names import numbered
from ....geometry.scale_rules import play_clip
from ....model.animation import BoneTrack, Clip
from ....model.choices import Bones
from ....model.errors import OvmeshError
from ....model.options import ExportOptions
from ....model.report import Report
from ....model.skeleton import MAX_BONES, Bone, Skeleton
from ....model.vertices import Array
from ...common import access
from ...common.actions import becomes_action
from ...common.clip_sources import ClipSource
from ...common.foreign_rigs import HELPER_PREFIX, foreign_handles, is_foreign
from ...common.properties import settings_of
from ...common.rig import Rig, assign_handles, known_skeleton
from ...common.selection import armature_of, lod_of, parent_bone_of
from ..mesh.evaluation import MeshInstance
from .imported_clips import ImportedClips
from .tags import Tag

STATIC_BONE = "ovmesh_static"


def build_rig(armature: bpy.types.Object, to_file: Array, options: ExportOptions, report: Report) -> Rig:
    data = access.armature_data(armature)
    known = known_skeleton(data)
    if not settings_of(data).imported:
        # An imported rig keeps to its own rule, from which writing converts.
        known.scales_by_matrix = bool(options.resolved.engine and options.resolved.engine.scales_by_matrix)
    helpers = (HELPER_PREFIX,) if options.resolved.has_helper_bones or is_foreign(data) else ()
    deforming = (bone for bone in data.bones if bone.use_deform and not bone.name.startswith(helpers))
    wanted = {bone.name for bone in (data.bones if options.bones == Bones.ALL else deforming)}
    wanted |= {name for obj in bpy.data.objects if (name := parent_bone_of(obj)) and armature_of(obj) == armature}
    bones = assign_handles(data, wanted, known, options.renumber_bones)
    if len(bones) > MAX_BONES:
        raise OvmeshError(f"{armature.name!r} has {len(bones)} bones to export, and Ogre allows {MAX_BONES}. "
                          "Turn off Deform on those that move no vertices")  # fmt: skip
    if not any(bones):
        raise OvmeshError(f"{armature.name!r} has no bones that deform; set Bones to All to export its controls")
    placement = to_file @ np.array(armature.matrix_world, np.float64)
    if not abs(np.linalg.det(placement)) > 0:
        raise OvmeshError(f"{armature.name!r} has a scale of 0")
    rig = Rig(armature, bones, placement, known)
    for handle, bone in foreign_handles(data).items():
        kind = "These bones were exported with their Handle; set it to -1 to use their OGREID"
        report.inform(kind, bone.name, rig.handles.get(bone.name, handle) != handle)
    moved = sum(old not in (None, new) for new, old in enumerate(rig.known_handles))
    report.warn("Bones got other handles; export the other meshes of this skeleton again", armature.name, moved)
    return rig


@dataclass
class FileSkeleton:
    """The skeleton of one mesh file: the bones of its armatures, then those of objects that move by themselves."""

    skeleton: Skeleton
    clips: list[Clip]
    """Those made from actions, also where the skeleton borrows them from another file."""
    rigs: dict[bpy.types.Object, tuple[Rig, int]] = field(default_factory=dict)
    """By armature, with the handle that its first bone has here."""
    object_bones: dict[tuple[bpy.types.Object, tuple[int, ...]], int] = field(default_factory=dict)
    """By the owner and path of a mesh instance."""
    tags: list[int] = field(default_factory=list)
    """The handles of the bones that stand for Empties."""

    def rig_of(self, obj: bpy.types.Object) -> tuple[Rig | None, int]:
        armature = armature_of(obj)
        return self.rigs.get(armature, (None, 0)) if armature else (None, 0)

    def carrier_of(self, obj: bpy.types.Object) -> int | None:
        """Returns the bone that an object hangs on."""
        rig, first = self.rig_of(obj)
        return first + rig.handles[name] if rig and (name := parent_bone_of(obj)) in rig.handles else None

    def bone_of(self, instance: MeshInstance) -> int | None:
        """Returns the bone that moves a mesh as a whole. A level of detail goes with its mesh."""
        owners = (instance.owner, *(lod_of(instance.owner) or ())[:1]) if self.object_bones else ()
        found = (self.object_bones[key] for owner in owners if (key := (owner, instance.path)) in self.object_bones)
        return next(found, self.carrier_of(instance.owner))

    def add_bone(self, bone: Bone) -> int:
        """Returns its handle. It gets a number where its name is taken."""
        bones = self.skeleton.bones
        taken = {other.name for other in bones}
        bones.append(replace(bone, name=next(name for name in numbered(bone.name) if name not in taken)))
        return len(bones) - 1

    def join(self, rig: Rig, clips: list[Clip]) -> None:
        """Adds another armature, with its tracks."""
        first = len(self.skeleton.bones)
        if (total := first + len(rig.bones)) > MAX_BONES:
            raise OvmeshError(f"with {rig.object.name!r} the armatures have {total} bones to export, and Ogre allows "
                              f"{MAX_BONES}. Export a file per object, or a scene")  # fmt: skip
        self.rigs[rig.object] = rig, first
        for bone in rig.skeleton.bones:
            self.add_bone(replace(bone, parent=None if bone.parent is None else first + bone.parent))
        for clip in clips:
            self.add_tracks(clip, [replace(track, bone=first + track.bone) for track in clip.tracks])

    def add_tags(self, rig: Rig, tags: list[Tag], report: Report) -> None:
        """Adds the bones for a rig's Empties. Call it before the next rig joins."""
        bones, first = self.skeleton.bones, self.rigs[rig.object][1]
        for tag, handle in tags:
            bone = replace(tag, parent=first + (tag.parent or 0))
            if handle is not None:
                bones[first + handle] = bone
                self.tags.append(first + handle)
            elif len(bones) < MAX_BONES:
                self.tags.append(self.add_bone(bone))
            else:
                report.warn(f"Ogre allows {MAX_BONES} bones, so these Empties did not become one", bone.name)
        for handle in (first + handle for handle, bone in enumerate(rig.bones) if bone is None):
            kind = "Deleted bones stay in the skeleton so that no handle moves; Renumber Bones removes them"
            report.inform(kind, bones[handle].name, handle not in self.tags and bones[handle].name != STATIC_BONE)

    def add_tracks(self, source: Clip | ClipSource, tracks: list[BoneTrack]) -> None:
        """Adds to the clip of that name, which is made if need be. An imported one is copied, not changed."""
        clip = Clip(source.name, source.length, [*self.tracks_of(source), *tracks])
        for clips in (self.clips, self.skeleton.clips):
            place = next((place for place, other in enumerate(clips) if other.name == clip.name), len(clips))
            clips[place : place + 1] = [clip]

    def tracks_of(self, source: Clip | ClipSource) -> list[BoneTrack]:
        return next((clip.tracks for clip in self.clips if clip.name == source.name), [])

    def play(self, source: ClipSource, times: Array) -> Array:
        """Returns what each bone does to the skin in the engine, as (bones, times, 4, 4)."""
        clip = Clip(source.name, source.length, self.tracks_of(source))
        return play_clip(self.skeleton, clip, times, bool(self.skeleton.scales_by_matrix))

    @property
    def edited(self) -> bool:
        """Whether it is anything but an imported skeleton as it came."""
        return True

    def find_still_bone(self, may_add: bool) -> int | None:
        """Finds a bone for vertices that are to stay in place."""
        bones = self.skeleton.bones
        moved = {track.bone for clip in (*self.skeleton.clips, *self.clips) for track in clip.tracks}
        roots = [handle for handle, bone in enumerate(bones) if bone.parent is None and handle not in moved]
        ours = [handle for handle in roots if bones[handle].name == STATIC_BONE]
        if ours or (roots and (moved or (may_add and self.edited))):
            return (ours or roots)[0]
        if not may_add or len(bones) == MAX_BONES:
            return None
        bones.append(Bone(STATIC_BONE))
        return len(bones) - 1


@dataclass(kw_only=True)
class ExportedSkeleton(FileSkeleton):
    """A skeleton whose file, handles and imported clips are those of one armature, which comes first in it."""

    rig: Rig
    sources: dict[str, ClipSource] = field(default_factory=dict)
    """What each clip was made from, by its name."""
    unedited_clips: set[str] = field(default_factory=set)
    written_events: dict[bpy.types.Action, list[Any]] = field(default_factory=dict)
    """To be stored on the actions once the files are in place."""

    def action_of(self, clip: Clip) -> bpy.types.Action | None:
        """Returns the action that the armature plays in a clip."""
        playback = self.sources[clip.name].playing.get(self.rig.object) if clip.name in self.sources else None
        return playback.action if playback else None

    @property
    def lasting_bones(self) -> list[Bone]:
        """Those that the armature keeps track of. The others are made anew by each export."""
        bones, count = self.skeleton.bones, len(self.rig.bones)
        while count in self.tags:
            count += 1
        return bones[: count + (len(bones) > count and bones[count].name == STATIC_BONE)]

    @property
    def edited(self) -> bool:
        known = self.rig.known
        unchanged = self.skeleton.bones == known.bones and self.skeleton.clips == known.clips
        settings = settings_of(access.armature_data(self.rig.object))
        return not (unchanged and settings.imported) or bool(settings.last_bones.content)


def build_skeleton(rig: Rig, clips: list[Clip], imported: ImportedClips, report: Report) -> ExportedSkeleton:
    known, own, played = rig.known, imported.own, imported.played
    loaded = settings_of(access.armature_data(rig.object)).clips_loaded
    result = {name: clip for name, clip in own.items() if not (loaded and becomes_action(clip))}
    for clip in clips:
        before = played.get(clip.name)
        if clip is not before:
            # Other meshes may be weighted to bones that were deleted here.
            clip.tracks += [track for track in before.tracks if rig.bones[track.bone] is None] if before else []
            result[clip.name] = clip
        elif clip.name in own:
            result[clip.name] = own[clip.name]
    for name, clip in result.items():
        base = clip.base_key and (clip.base_key.clip or name)
        if base and result.get(base) is not own.get(base):
            result[name] = played[name]
    for name in (name for name in own if name not in result):
        report.warn("Clips of the imported skeleton were left out, as their actions are gone or not chosen", name)
    if settings_of(access.armature_data(rig.object)).imported:
        report.warn(
            "Imported bones have a new rest pose; export the other meshes of this skeleton again",
            rig.object.name,
            len(rig.moved_bones),
        )
    order = {name: place for place, name in enumerate(own)}
    ordered = sorted(result.values(), key=lambda clip: order.get(clip.name, len(order)))
    skeleton = replace(known, bones=list(rig.skeleton.bones), clips=ordered)
    return ExportedSkeleton(skeleton, clips, {rig.object: (rig, 0)}, rig=rig)
