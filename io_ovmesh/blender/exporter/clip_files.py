"""Writes a skeleton file for each clip, as Torchlight loads them."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ...files.digests import digest_file
from ...files.names import fold, last_part, safe_file_name
from ...files.suffixes import stem_of, suffix_of
from ...files.zip_paths import through_zips
from ...formats.ogre.output_folder import link_name
from ...geometry.bones import keeps_bones
from ...model.animation import Clip
from ...model.choices import ClipFiles
from ..common.clip_files import ClipFileMetadata, ClipListMetadata
from .rig_files import CHANGED_THERE, RigFiles


class ClipFileWriter:
    def __init__(self, rig: RigFiles) -> None:
        self.rig, self.folder, self.staging, target = rig, rig.folder, rig.staging, rig.options.resolved
        self._came_listed = ClipListMetadata.find(rig.armature) is not None
        keeps_files = self._came_listed and rig.options.clip_files == ClipFiles.AUTO and target.engine is None
        self._is_wanted = keeps_files or target.clip_files is ClipFiles.PER_CLIP
        self._is_listed = target.lists_clips or (self._came_listed and target.engine is None)

    def write(self, link: str, stock: Path | None = None) -> None:
        """Writes a file for each clip where that is asked for, and leaves the skeleton only those that it came with.

        `stock` is the folder of the skeleton that the link leads to now. Unedited clips that lie there stay there.
        """
        if not (self._is_wanted and self.rig.exported.clips):
            return
        own, files = {clip.name for clip in self.rig.exported.rig.known.clips}, dict[Clip, str]()
        is_elsewhere = False
        for clip in self.rig.exported.clips:
            origin = self._origin_of(clip)
            if self._came_listed and clip.name in own and (not origin or self._is_main(origin.file, link)):
                files |= {clip: origin.file} if origin else {}
            elif origin and stock and stock != self.folder.path and self._is_left_in(stock, clip, origin):
                files[clip], is_elsewhere = origin.file, True
            else:
                files[clip] = self._write_one(clip, origin, link)
        self.rig.skeleton.clips = [clip for clip in self.rig.skeleton.clips if clip.name in own]
        if self._is_listed:
            from .clip_list import ClipListWriter  # Only Torchlight has them.

            ClipListWriter(self.rig.exported, self.folder, self.rig.options).write(
                files, link, self.rig.objects, is_elsewhere
            )

    def _is_left_in(self, stock: Path, clip: Clip, origin: ClipFileMetadata) -> bool:
        """Tells whether a clip is as its file in another folder, with none here that would take that one's place."""
        is_overridden = self.folder.finder.folders.file(self.folder.path, last_part(origin.file))
        return clip.name in self.rig.exported.unedited_clips and not is_overridden and self._finds(origin, stock)

    def _is_main(self, name: str, link: str) -> bool:
        return fold(last_part(name)) in (fold(last_part(link)), fold(self.rig.settings.file_name))

    def _origin_of(self, clip: Clip) -> ClipFileMetadata | None:
        origin = ClipFileMetadata.find(action) if (action := self.rig.exported.action_of(clip)) else None
        return origin if origin and origin.action == clip.name else None

    def name_of(self, clip: Clip) -> str:
        origin = self._origin_of(clip)
        return last_part(origin.file) if origin else f"{safe_file_name(clip.name)}.skeleton"

    def _write_one(self, clip: Clip, origin: ClipFileMetadata | None, link: str) -> str:
        """Returns the name by which the list of clips finds the file."""
        name, known = self.name_of(clip), self.rig.exported.rig.known
        name = f"{stem_of(Path(name))}_2.skeleton" if fold(name) == fold(last_part(link)) else name
        is_named = fold(name) == fold(link_name(self.staging.named))
        is_unedited = bool(origin) and clip.name in self.rig.exported.unedited_clips
        if origin and is_unedited and not is_named and self._finds(origin, self.folder.path):
            return origin.file
        content = _read_unchanged(origin) if origin and is_unedited and not self.rig.converts else None
        if content is None:
            alone = replace(clip, name=origin.clip) if origin else clip
            content = self.rig.encode(replace(self.rig.skeleton, clips=[alone], links=[]), name)

        def is_of_this_rig(there: Path) -> bool:
            theirs, names = self.rig.read(there), {bone.name for bone in known.bones}
            # A listed file may have another bind pose, from which the game converts its keys.
            fits = keeps_bones(theirs, known) or (origin and names.issuperset(bone.name for bone in theirs.bones))
            return bool(self.rig.settings.imported and len(theirs.clips) == 1 and fits)

        def may_replace(there: Path) -> bool:
            is_wanted = self.rig.is_ours(there) or (not is_unedited and is_of_this_rig(there))
            return is_wanted and not self._is_main(link_name(there), link) and not self.folder.is_used_by_spared(there)

        if is_named:
            self.staging.write(path := self.staging.named, content)
            self.staging.entry(path).objects = sorted(self.rig.objects)
        else:
            serves = is_of_this_rig if is_unedited else None
            path = self.folder.place(name, content, may_replace, serves, self.rig.objects, only_here=self._is_listed)
        if origin and is_unedited and path not in self.staging and digest_file(path) != origin.digest:
            self.rig.report.warn(CHANGED_THERE, path.name)
        return origin.file if origin and fold(origin.file) == fold(link_name(path)) else link_name(path)

    def _finds(self, origin: ClipFileMetadata, start: Path) -> bool:
        """Tells whether the list's name for a clip leads from a folder to the very file that was imported."""
        folders, name = self.folder.finder.folders, last_part(origin.file)
        folder = folders.subfolder(start, origin.file[: -len(name)])
        there = folders.file(folder, name + ".xml" * self.folder.as_xml) if folder else None
        return there is not None and digest_file(there) == origin.digest


def _read_unchanged(origin: ClipFileMetadata) -> bytes | None:
    """Returns the binary file that a clip was imported from, while that is as it was."""
    path = through_zips(origin.path)
    with suppress(OSError):
        if suffix_of(path) == ".skeleton" and path.is_file() and digest_file(path) == origin.digest:
            return path.read_bytes()
    return None
