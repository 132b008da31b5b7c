"""Brings a Torchlight model's `.ANIMATION` file up to date with its clip files and the markers of their actions."""

import base64
from collections.abc import Collection, Mapping
from pathlib import Path

import bpy

from ...files.names import fold, last_part, safe_file_name
from ...files.suffixes import MESH_SUFFIXES, stem_of, suffix_of
from ...formats.ogre.clip_list import (
    FRAMES_PER_SECOND,
    MAX_EVENTS,
    ClipList,
    Event,
    Section,
    read_clip_list,
    set_events,
)
from ...formats.ogre.output_folder import OutputFolder
from ...model.animation import Clip
from ...model.choices import Split
from ...model.errors import OvmeshError
from ...model.options import ExportOptions
from ..common import access
from ..common.clip_files import CLIP_LIST_SUFFIX, ClipFileMetadata, ClipListMetadata
from ..common.names import blender_name, printable
from .animation.skeleton import ExportedSkeleton


class ClipListWriter:
    def __init__(self, exported: ExportedSkeleton, folder: OutputFolder, options: ExportOptions) -> None:
        self.exported, self.folder, self.options = exported, folder, options
        self.stored = ClipListMetadata.find(access.armature_data(exported.rig.object))

    def write(self, files: Mapping[Clip, str], link: str, objects: Collection[str], is_elsewhere: bool) -> None:
        """Updates the list in the folder, else writes the imported or a new one. `files` holds each clip's file.

        Where the model `is_elsewhere` in the game, only a list that has changed is written.
        """
        staging, path = self.folder.staging, self._choose_path(link, is_elsewhere)
        stored = base64.b64decode(self.stored.content) if self.stored and self.stored.content else None
        if path in staging or not (stored or self.options.resolved.lists_clips):
            return
        if not (stored or path.exists()) and self.folder.finder.folders.file(path.parent, f"{path.name}.bindat"):
            kind = "Only the compiled .ANIMATION file is here, so new clips and events were not listed"
            self.folder.report.warn(kind, path.name)
            return
        try:
            if path.exists() and not self.folder.is_writable(path):
                raise OvmeshError("this is not a plain file", path)
            listed = read_clip_list(path) if path.exists() else ClipList(stored)
        except OvmeshError as error:
            self.folder.report.warn("The .ANIMATION file could not be read, so it was not updated", str(error))
            return
        before = listed.to_bytes()
        has_durations = self.options.target == "TORCHLIGHT_2" or any(entry.get("DURATION") for entry in listed.entries)
        for clip, file in files.items():
            action = self.exported.action_of(clip)
            origin = ClipFileMetadata.of(action) if action else ClipFileMetadata()
            entry = listed.find(file)
            if entry is None and origin.action == clip.name and (entry := listed.find(origin.file)):
                entry.set("STRING", "FILE", file)
            if is_new := entry is None:
                entry = listed.add(file, listed.find(origin.file) if origin.file else None)
            assert entry is not None
            if is_new and has_durations:
                entry.set("STRING", "NAME", printable(clip.name))
            if (is_new and has_durations) or (entry.get("DURATION") and clip.name not in self.exported.unedited_clips):
                entry.set("FLOAT", "DURATION", f"{clip.length:.6g}")
            if action:
                self._set_events(entry, clip, action)
        if listed.to_bytes() != before or not (path.exists() or is_elsewhere):
            staging.write(path, listed.to_bytes())
            staging.entry(path).objects = sorted(objects)

    def _choose_path(self, link: str, is_elsewhere: bool) -> Path:
        """The game looks for a list that has the name of the mesh."""
        folder, named = self.folder, self.folder.staging.named
        is_one_mesh = suffix_of(named) in MESH_SUFFIXES and self.options.split == Split.NONE and not is_elsewhere
        stems = [
            *([stem_of(named)] if is_one_mesh else []),
            *([Path(self.stored.name).stem] if self.stored else []),
            stem_of(Path(last_part(link))),
        ]
        found = (folder.finder.folders.file(folder.path, stem + CLIP_LIST_SUFFIX) for stem in stems)
        if there := next(filter(None, found), None):
            return there
        if self.stored and fold(Path(self.stored.name).stem) == fold(stems[0]):
            return folder.path / safe_file_name(self.stored.name)
        suffix = CLIP_LIST_SUFFIX.upper() if named.suffix.isupper() else CLIP_LIST_SUFFIX
        return folder.path / (safe_file_name(stems[0]) + suffix)

    def _set_events(self, entry: Section, clip: Clip, action: bpy.types.Action) -> None:
        source, origin = self.exported.sources[clip.name], ClipFileMetadata.of(action)
        imported, written = ([Event(*one) for one in stored] for stored in (origin.events, origin.written))
        step, names = FRAMES_PER_SECOND / source.frame_rate, {blender_name(name): name for name, _ in imported}
        events = [
            Event(names.get(marker.name, printable(marker.name).strip()), (marker.frame - source.start) * step)
            for marker in sorted(action.pose_markers, key=lambda marker: marker.frame)
            if marker.name.strip()
        ]
        # Markers lie on whole frames, and events anywhere.
        if changed := set_events(entry, events, 0.5001 * step, imported, written):
            self.exported.written_events[action] = [*dict.fromkeys([*written, *changed])][-MAX_EVENTS:]
