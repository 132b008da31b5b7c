"""Writes the skeleton files that go beside a mesh, minding that other models may use those that are there."""

import io
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from ...files.names import fold, last_part
from ...files.staging import Status
from ...formats.ogre.codec import write_ogre
from ...formats.ogre.output_folder import OutputFolder, link_name
from ...formats.ogre.skeleton_limits import fold_links
from ...geometry.bones import keeps_bones
from ...geometry.comparison import differences
from ...model.choices import Clips
from ...model.errors import OvmeshError
from ...model.options import WriteOptions
from ...model.report import Report
from ...model.skeleton import Skeleton
from ..common import access
from ..common.clip_files import ClipFileMetadata
from ..common.foreign_rigs import foreign_handles
from ..common.origins import Origin
from ..common.properties import NO_HANDLE, settings_of
from ..common.rig import imported_skeleton, linked_skeletons, store_file, stored_bytes
from .animation.imported_clips import without_unchosen_clips
from .animation.skeleton import ExportedSkeleton
from .assembly import MeshExport
from .clip_files import ClipFileWriter
from .rig_files import CHANGED_THERE, RigFiles


class SkeletonWriter(RigFiles):
    """Writes the skeleton that meshes link to, with those that it borrows clips from."""

    def __init__(self, model: MeshExport, exported: ExportedSkeleton, folder: OutputFolder, report: Report) -> None:
        super().__init__(model, exported, folder, report)
        if self.skeleton.links and (engine := self.options.resolved.engine) and not engine.plays_links:
            self.skeleton = fold_links(self.skeleton, linked_skeletons(self.armature), report)
        self._clip_files = ClipFileWriter(self)

    def write_named(self) -> None:
        """Writes it as the file that the user named, unless that is another rig's, and meshes need it."""
        there = self.staging.named
        is_another = self.staging.status(there) is Status.FOREIGN and not self._keeps_bones_of(there)
        if is_another and not keeps_bones(self.exported.rig.known, self.read(there)) and self.folder.users_of(there):
            raise OvmeshError(
                f"this skeleton has other bones, which {min(self.folder.users_of(there))} needs; "
                "choose another name, or turn on Take Over Files"
            )
        self._choose_clips(there)
        name, main = link_name(there), self.settings.file_name
        names_a_clip = any(fold(self._clip_files.name_of(clip)) == fold(name) for clip in self.exported.clips)
        self._clip_files.write(main if names_a_clip and self.settings.imported and main else name)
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
        self._clip_files.write(link, there.parent if there else None)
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
            replaced = self.read(there) if there else Skeleton()
            self.skeleton = without_unchosen_clips(self.skeleton, self.exported.clips, replaced)
            self.exported = replace(self.exported, skeleton=self.skeleton)

    def _content(self) -> bytes:
        if self.exported.edited or self.converts or self.skeleton.links != self.exported.rig.known.links:
            return self.encode(self.skeleton, f"{self.armature.name}.skeleton")
        return stored_bytes(self.settings.files[0])

    def _holds(self, skeleton: Skeleton, there: Path) -> bool:
        """Tells whether a file has the skeleton's bones and clips, and perhaps more clips."""
        theirs, names = self.read(there), {clip.name for clip in skeleton.clips}
        return not differences(replace(theirs, clips=[clip for clip in theirs.clips if clip.name in names]), skeleton)

    def _keeps_bones_of(self, there: Path) -> bool:
        theirs, ours = self.read(there), self.skeleton.bones
        # No mesh has weights on the bone of an Empty, so that may move.
        bones = [ours[handle] if handle in self.exported.tags else bone for handle, bone in enumerate(theirs.bones)]
        return self.options.renumber_bones or keeps_bones(replace(theirs, bones=bones), self.skeleton)

    def _may_replace(self, there: Path) -> bool:
        folder = self.folder
        if not folder.is_writable(there) or not (self.is_ours(there) or self._is_to_be_updated(there)):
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
        if self.settings.imported and not differences(self.read(there), imported_skeleton(self.armature)):
            return True
        is_named = not self.settings.imported and fold(self.settings.file_name) == fold(link_name(there))
        return is_named or self.folder.belongs_to_replaced(there)

    def _serves(self, there: Path) -> bool:
        """Tells whether a mesh moves on that file as it does in Blender, or as the game now has it."""
        if self._holds(self.skeleton, there):
            return True
        is_its_origin = not self.exported.edited and Origin.of(self.settings).file in ("", str(there))
        return is_its_origin and keeps_bones(self.skeleton, self.read(there))

    def _back_up_dropped_clips(self, path: Path) -> None:
        """Backs up a file that loses imported clips, which may exist nowhere else."""
        if self.settings.imported and path in self.staging:
            kept = {clip.name for clip in self.skeleton.clips}
            if any(clip.name not in kept for clip in self.read(path).clips):
                self.staging.force_backup(path)

    def _write_linked_skeletons(self) -> None:
        """Writes those that it borrows clips from, and points its links at them."""
        names: dict[str, str] = {}

        def relink(skeleton: Skeleton) -> None:
            skeleton.links = [replace(k, skeleton=names.get(last_part(k.skeleton), k.skeleton)) for k in skeleton.links]

        for name, linked in reversed(linked_skeletons(self.armature).items()) if self.skeleton.links else ():
            relink(linked)
            content = self.folder.encode(linked, self.options, name, self.report)
            path = self.folder.place(name, content, self.is_ours, partial(self._holds, linked), self.objects)
            names |= {name: link_name(path)} if fold(link_name(path)) != fold(name) else {}
        relink(self.skeleton)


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
