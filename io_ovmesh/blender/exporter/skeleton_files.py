"""Writes the skeleton files that go beside a mesh, minding that other models may use those that are there."""

import io
import json
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ...files.digests import digest_file
from ...files.names import fold, last_part, safe_file_name
from ...files.staging import Status
from ...files.suffixes import stem_of, suffix_of
from ...files.zip_paths import through_zips
from ...formats.ogre.codec import write_ogre
from ...formats.ogre.output_folder import OutputFolder, link_name
from ...formats.ogre.skeleton_limits import fold_links
from ...geometry.bones import keeps_bones
from ...geometry.comparison import differences
from ...geometry.keyframes import still_track
from ...model.animation import Clip
from ...model.choices import ByteOrder, ClipFiles, Clips
from ...model.errors import OvmeshError
from ...model.options import VERSIONS, ExportOptions, WriteOptions
from ...model.report import Report
from ...model.skeleton import Skeleton
from ..common import access
from ..common.clip_files import ClipFileMetadata, ClipListMetadata
from ..common.foreign_rigs import foreign_handles
from ..common.origins import Origin
from ..common.properties import NO_HANDLE, settings_of
from ..common.rig import imported_skeleton, linked_skeletons, store_file, stored_bytes
from .animation.imported_clips import without_unchosen_clips
from .animation.skeleton import ExportedSkeleton
from .builder import MeshExport

CHANGED_THERE = "The skeleton file has changed since it was imported, and stays as it is now"


class SkeletonWriter:
    """For the skeleton of one model."""

    def __init__(self, model: MeshExport, exported: ExportedSkeleton, folder: OutputFolder, report: Report) -> None:
        self.exported, self.folder, self.report, self.staging = exported, folder, report, folder.staging
        self.armature = access.armature_data(exported.rig.object)
        self.settings, self.options = settings_of(self.armature), skeleton_options(model)
        self.skeleton, self.objects = exported.skeleton, [exported.rig.object.name, self.armature.name]
        if self.skeleton.links and (engine := self.options.resolved.engine) and not engine.plays_links:
            self.skeleton = fold_links(self.skeleton, linked_skeletons(self.armature), report)
        self._converts = folder.as_xml or model.options.resolved.version or model.options.byte_order != ByteOrder.AUTO
        self._came_listed = ClipListMetadata.find(self.armature) is not None
        target = self.options.resolved
        keeps_files = self._came_listed and self.options.clip_files == ClipFiles.AUTO and target.engine is None
        self._has_clip_files = keeps_files or target.clip_files is ClipFiles.PER_CLIP
        self._is_listed = target.lists_clips or (self._came_listed and target.engine is None)

    def write_named(self) -> None:
        """Writes it as the file that the user named, unless that is another rig's, and meshes need it."""
        there = self.staging.named
        is_another = self.staging.status(there) is Status.FOREIGN and not self._keeps_bones_of(there)
        if is_another and not keeps_bones(self.exported.rig.known, self._read(there)) and self.folder.users_of(there):
            raise OvmeshError(
                f"this skeleton has other bones, which {min(self.folder.users_of(there))} needs; "
                "choose another name, or turn on Take Over Files"
            )
        self._choose_clips(there)
        name, main = link_name(there), self.settings.file_name
        names_a_clip = any(fold(self._clip_file_name(clip)) == fold(name) for clip in self.exported.clips)
        self._write_clip_files(main if names_a_clip and self.settings.imported and main else name)
        if there in self.staging:
            return
        self._write_linked_skeletons()
        self.staging.write(self.staging.named, self._content())
        self._back_up_dropped_clips(self.staging.named)
        self.staging.entry(self.staging.named).objects = sorted(self.objects)

    def write_beside(self, link: str) -> str:
        """Returns the link by which a mesh finds it, which is another where `link` leads to a different skeleton."""
        there = next(self.folder.candidates(link))[1]
        self._choose_clips(there)
        self._write_clip_files(link, there.parent if there else None)
        if there is None or self._may_replace(there) or not self._serves(there):
            self._write_linked_skeletons()
        # After a change of bones, its meshes move on to a numbered file one by one. That one gets the next clips.
        replaceable = [there for _, there in self.folder.candidates(link) if there and self._may_replace(there)]
        best = min(replaceable, key=lambda there: not self._keeps_bones_of(there), default=None)
        path = self.folder.place(link, self._content(), lambda there: there == best, self._serves, self.objects)
        if path not in self.staging and not self._holds(self.skeleton, path):
            self.report.warn(CHANGED_THERE, path.name)
        self._back_up_dropped_clips(path)
        return link if fold(link_name(path)) == fold(last_part(link)) else link_name(path)

    def _choose_clips(self, there: Path | None) -> None:
        """Drops the clips that were not imported from a new file, unless Clips is on Actions."""
        if self.options.clips != Clips.ACTIONS:
            replaced = self._read(there) if there else Skeleton()
            self.skeleton = without_unchosen_clips(self.skeleton, self.exported.clips, replaced)
            self.exported = replace(self.exported, skeleton=self.skeleton)

    def _content(self) -> bytes:
        if self.exported.edited or self._converts or self.skeleton.links != self.exported.rig.known.links:
            return self._encode(self.skeleton, f"{self.armature.name}.skeleton")
        return stored_bytes(self.settings.files[0])

    def _encode(self, skeleton: Skeleton, name: str) -> bytes:
        if self.options.resolved.keys_every_bone:
            stock, count = self.exported.rig.known.clips, len(skeleton.bones)
            clips = [clip if clip in stock else _with_every_bone(clip, count) for clip in skeleton.clips]
            skeleton = replace(skeleton, clips=clips)
        return self.folder.encode(skeleton, self.options, name, self.report)

    def _read(self, path: Path) -> Skeleton:
        asset = self.folder.read(path)
        return asset if isinstance(asset, Skeleton) else Skeleton()

    def _holds(self, skeleton: Skeleton, there: Path) -> bool:
        """Tells whether a file has the skeleton's bones and clips, and perhaps more clips."""
        theirs, names = self._read(there), {clip.name for clip in skeleton.clips}
        return not differences(replace(theirs, clips=[clip for clip in theirs.clips if clip.name in names]), skeleton)

    def _is_ours(self, there: Path) -> bool:
        if (status := self.staging.status(there, self.objects)) is not Status.FOREIGN:
            return self.exported.edited or status is Status.OURS
        return self.staging.manifest.get(there) is None and self._outputs_of_0_1().get(there.name) == digest_file(there)

    def _outputs_of_0_1(self) -> dict[str, str]:
        return json.loads(self.settings.outputs or "{}")

    def _keeps_bones_of(self, there: Path) -> bool:
        theirs, ours = self._read(there), self.skeleton.bones
        # No mesh has weights on the bone of an Empty, so that may move.
        bones = [ours[handle] if handle in self.exported.tags else bone for handle, bone in enumerate(theirs.bones)]
        return self.options.renumber_bones or keeps_bones(replace(theirs, bones=bones), self.skeleton)

    def _may_replace(self, there: Path) -> bool:
        folder = self.folder
        if not folder.is_writable(there) or not (self._is_ours(there) or self._is_to_be_updated(there)):
            return False
        return not folder.is_used_by_spared(there) and (self._keeps_bones_of(there) or not folder.other_users(there))

    def _is_to_be_updated(self, there: Path) -> bool:
        """Tells whether the user has asked for someone else's file to change: by editing it, or naming it."""
        if not self.exported.edited:
            return (
                bool(self.staging.manifest.get(there))
                and not self._serves(there)
                and self.folder.belongs_to_replaced(there)
            )
        if self.settings.imported and not differences(self._read(there), imported_skeleton(self.armature)):
            return True
        is_named = not self.settings.imported and fold(self.settings.file_name) == fold(link_name(there))
        return is_named or self.folder.belongs_to_replaced(there)

    def _serves(self, there: Path) -> bool:
        """Tells whether a mesh moves on that file as it does in Blender, or as the game now has it."""
        if self._holds(self.skeleton, there):
            return True
        is_its_origin = not self.exported.edited and Origin.of(self.settings).file in ("", str(there))
        return is_its_origin and keeps_bones(self.skeleton, self._read(there))

    def _back_up_dropped_clips(self, path: Path) -> None:
        """Backs up a file that loses imported clips, which may exist nowhere else."""
        if self.settings.imported and path in self.staging:
            kept = {clip.name for clip in self.skeleton.clips}
            if any(clip.name not in kept for clip in self._read(path).clips):
                self.staging.force_backup(path)

    def _write_clip_files(self, link: str, stock: Path | None = None) -> None:
        """Writes a file for each clip where that is asked for, and leaves the skeleton only those that it came with.

        `stock` is the folder of the skeleton that the link leads to now. Unedited clips that lie there stay there.
        """
        if not (self._has_clip_files and self.exported.clips):
            return
        own, files = {clip.name for clip in self.exported.rig.known.clips}, dict[Clip, str]()
        is_elsewhere = False
        for clip in self.exported.clips:
            origin = self._origin_of(clip)
            if self._came_listed and clip.name in own and (not origin or self._is_main(origin.file, link)):
                files |= {clip: origin.file} if origin else {}
            elif origin and stock and stock != self.folder.path and self._is_left_in(stock, clip, origin):
                files[clip], is_elsewhere = origin.file, True
            else:
                files[clip] = self._write_clip_file(clip, origin, link)
        self.skeleton.clips = [clip for clip in self.skeleton.clips if clip.name in own]
        if self._is_listed:
            from .clip_list import ClipListWriter  # Only Torchlight has them.

            ClipListWriter(self.exported, self.folder, self.options).write(files, link, self.objects, is_elsewhere)

    def _is_left_in(self, stock: Path, clip: Clip, origin: ClipFileMetadata) -> bool:
        """Tells whether a clip is as its file in another folder, with none here that would take that one's place."""
        is_overridden = self.folder.finder.folders.file(self.folder.path, last_part(origin.file))
        return clip.name in self.exported.unedited_clips and not is_overridden and self._finds(origin, stock)

    def _is_main(self, name: str, link: str) -> bool:
        return fold(last_part(name)) in (fold(last_part(link)), fold(self.settings.file_name))

    def _origin_of(self, clip: Clip) -> ClipFileMetadata | None:
        origin = ClipFileMetadata.find(action) if (action := self.exported.action_of(clip)) else None
        return origin if origin and origin.action == clip.name else None

    def _clip_file_name(self, clip: Clip) -> str:
        origin = self._origin_of(clip)
        return last_part(origin.file) if origin else f"{safe_file_name(clip.name)}.skeleton"

    def _write_clip_file(self, clip: Clip, origin: ClipFileMetadata | None, link: str) -> str:
        """Returns the name by which the list of clips finds the file."""
        name, known = self._clip_file_name(clip), self.exported.rig.known
        name = f"{stem_of(Path(name))}_2.skeleton" if fold(name) == fold(last_part(link)) else name
        is_named = fold(name) == fold(link_name(self.staging.named))
        is_unedited = bool(origin) and clip.name in self.exported.unedited_clips
        if origin and is_unedited and not is_named and self._finds(origin, self.folder.path):
            return origin.file
        content = _read_unchanged(origin) if origin and is_unedited and not self._converts else None
        if content is None:
            alone = replace(clip, name=origin.clip) if origin else clip
            content = self._encode(replace(self.skeleton, clips=[alone], links=[]), name)

        def is_of_this_rig(there: Path) -> bool:
            theirs, names = self._read(there), {bone.name for bone in known.bones}
            # A listed file may have another bind pose, from which the game converts its keys.
            fits = keeps_bones(theirs, known) or (origin and names.issuperset(bone.name for bone in theirs.bones))
            return bool(self.settings.imported and len(theirs.clips) == 1 and fits)

        def may_replace(there: Path) -> bool:
            is_wanted = self._is_ours(there) or (not is_unedited and is_of_this_rig(there))
            return is_wanted and not self._is_main(link_name(there), link) and not self.folder.is_used_by_spared(there)

        if is_named:
            self.staging.write(path := self.staging.named, content)
            self.staging.entry(path).objects = sorted(self.objects)
        else:
            serves = is_of_this_rig if is_unedited else None
            path = self.folder.place(name, content, may_replace, serves, self.objects, only_here=self._is_listed)
        if origin and is_unedited and path not in self.staging and digest_file(path) != origin.digest:
            self.report.warn(CHANGED_THERE, path.name)
        return origin.file if origin and fold(origin.file) == fold(link_name(path)) else link_name(path)

    def _finds(self, origin: ClipFileMetadata, start: Path) -> bool:
        """Tells whether the list's name for a clip leads from a folder to the very file that was imported."""
        folders, name = self.folder.finder.folders, last_part(origin.file)
        folder = folders.subfolder(start, origin.file[: -len(name)])
        there = folders.file(folder, name + ".xml" * self.folder.as_xml) if folder else None
        return there is not None and digest_file(there) == origin.digest

    def _write_linked_skeletons(self) -> None:
        """Writes those that it borrows clips from, and points its links at them."""
        names: dict[str, str] = {}

        def relink(skeleton: Skeleton) -> None:
            skeleton.links = [replace(k, skeleton=names.get(last_part(k.skeleton), k.skeleton)) for k in skeleton.links]

        for name, linked in reversed(linked_skeletons(self.armature).items()) if self.skeleton.links else ():
            relink(linked)
            content = self.folder.encode(linked, self.options, name, self.report)
            path = self.folder.place(name, content, self._is_ours, partial(self._holds, linked), self.objects)
            names |= {name: link_name(path)} if fold(link_name(path)) != fold(name) else {}
        relink(self.skeleton)


def _read_unchanged(origin: ClipFileMetadata) -> bytes | None:
    """Returns the binary file that a clip was imported from, while that is as it was."""
    path = through_zips(origin.path)
    with suppress(OSError):
        if suffix_of(path) == ".skeleton" and path.is_file() and digest_file(path) == origin.digest:
            return path.read_bytes()
    return None


def _with_every_bone(clip: Clip, bone_count: int) -> Clip:
    """Returns the clip with keys at rest, at its start and end, for each bone that has none."""
    tracks, ends = {track.bone: track for track in clip.tracks if len(track.times)}, np.unique([0, clip.length])
    return replace(clip, tracks=[tracks.get(handle) or still_track(handle, ends) for handle in range(bone_count)])


def skeleton_options(model: MeshExport) -> ExportOptions:
    """Returns the options of writing, in which a new skeleton takes the version that goes with its mesh."""
    is_new = not (model.skeleton and settings_of(access.armature_data(model.skeleton.rig.object)).imported)
    if is_new and model.mesh and model.mesh.version in VERSIONS and not model.options.resolved.version:
        return replace(model.options, version=model.mesh.version)
    return model.options


def store_handles(exported: ExportedSkeleton) -> None:
    """Stores on the armature which handle each bone went out with, and on actions their events, for the next export."""
    rig, armature = exported.rig, access.armature_data(exported.rig.object)
    for action, events in exported.written_events.items():
        if not action.library:
            replace(ClipFileMetadata.of(action), written=events).store(action)
    if armature.library:
        return
    settings = settings_of(armature)
    by_ogre_id = foreign_handles(armature)
    for bone in armature.bones:
        handle = rig.handles.get(bone.name, NO_HANDLE)
        settings_of(bone).handle = NO_HANDLE if by_ogre_id.get(handle) == bone else handle
        if not settings_of(bone).original_name:
            settings_of(bone).shown_name = bone.name
    options, skeleton = WriteOptions(name_encoding=settings.name_encoding), exported.skeleton

    def store(entry: Any, content: Skeleton) -> None:
        write_ogre(file := io.BytesIO(), content, False, options, Report())
        store_file(entry, file.getvalue())

    # What is stored must keep agreeing with the handles.
    if settings.files and rig.known_handles[: len(rig.known.bones)] != list(range(len(rig.known.bones))):
        store(settings.files[0], skeleton)
    if settings.last_bones.content or len(exported.lasting_bones) > len(rig.known.bones):
        store(settings.last_bones, Skeleton(exported.lasting_bones))
