"""Writes the files that go beside a mesh, minding that other models may own them."""

import io
import json
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...files.digests import digest
from ...files.lookup import ResourceFinder
from ...files.names import FileNames, last_part, safe_file_name
from ...files.staging import Staging
from ...files.suffixes import stem_of
from ...formats.files import read_as, read_file
from ...formats.ogre.codec import asked_version, write_ogre
from ...geometry.comparison import differences
from ...model.animation import Clip
from ...model.errors import OvmeshError, about_file
from ...model.mesh import Mesh
from ...model.options import VERSIONS, ExportOptions, WriteOptions
from ...model.report import Report
from ...model.skeleton import Skeleton
from ...model.targets import TARGETS
from .. import access
from ..properties import NO_HANDLE, settings_of
from ..rig import linked_skeletons, store_file, stored_bytes
from .models import Model
from .skeleton import ExportedSkeleton


def holds_same(path: Path, asset: Mesh | Skeleton, options: ExportOptions) -> bool:
    try:
        return not differences(read_file(path, options, Report()), asset)
    except OvmeshError:
        return False


class Companions:
    """For the files of one export, all in one folder."""

    def __init__(self, folder: Path, as_xml: bool, staging: Staging, report: Report) -> None:
        self.folder, self.as_xml, self.staging, self.report = folder, as_xml, staging, report
        self.batch_start = math.inf
        """Files newer than this time are the work of the same batch."""
        self._finder = ResourceFinder("", report)
        self._staged: dict[Path, bytes] = {}
        self._bookkeeping: list[Callable[[], None]] = []

    def add(self, model: Model, skeleton_path: Path | None = None) -> None:
        """`skeleton_path` is given where the user asked for the skeleton itself."""
        if model.skeleton and model.options.skeleton == "AUTO":
            self._add_skeleton(model, model.skeleton, skeleton_path)
        for name, mesh in model.level_files.items():
            path = self._path(name)
            if not (path.exists() and holds_same(path, mesh, model.options)):
                self._stage(path, self._encoded(mesh, path, model.options, self.report), backup=True)

    def remember(self) -> None:
        """Once the files are in place: notes handles and checksums on the armatures, for the next export."""
        for note in self._bookkeeping:
            note()

    def _path(self, reference: str) -> Path:
        name = safe_file_name(last_part(reference)) + (".xml" if self.as_xml else "")
        return self._finder.in_folder(self.folder, name) or self.folder / name

    def _encoded(self, asset: Mesh | Skeleton, path: Path, options: WriteOptions, report: Report) -> bytes:
        file = io.BytesIO()
        with about_file(path):
            write_ogre(file, asset, self.as_xml, options, report)
        return file.getvalue()

    def _clip_names(self, path: Path, options: ExportOptions) -> set[str]:
        return {clip.name for clip in read_as(Skeleton, path, options, Report()).clips}

    def _stage(self, path: Path, content: bytes, backup: bool) -> None:
        if self._staged.setdefault(path, content) != content:
            raise OvmeshError("two different rigs or levels would be written to this file; name one of them anew", path)
        if path not in self.staging:
            self.staging.write(path, content, backup)

    def _add_skeleton(self, model: Model, exported: ExportedSkeleton, named: Path | None) -> None:
        armature = access.armature_data(exported.rig.object)
        settings, options = settings_of(armature), _skeleton_options(model)
        outputs = json.loads(settings.outputs or "{}")

        def is_ours(path: Path) -> bool:
            with about_file(path):
                return path.exists() and outputs.get(path.name) == digest(path.read_bytes())

        def stage(path: Path, content: bytes, clips: Sequence[Clip]) -> None:
            ours = is_ours(path)
            loses_clips = ours and self._clip_names(path, options) - {clip.name for clip in clips}
            self._stage(path, content, backup=not ours or bool(loses_clips and settings.imported))
            outputs[path.name] = digest(content)

        skeleton, path = exported.skeleton, named or self._path(model.skeleton_link)
        if _clips_go_apart(model.options) and exported.clips:
            names = FileNames()
            names.claim(stem_of(path), ".skeleton")
            for clip in exported.clips:
                clip_path = self._path(names.claim(clip.name, ".skeleton"))
                stage(
                    clip_path,
                    self._encoded(replace(skeleton, clips=[clip], links=[]), clip_path, options, self.report),
                    [clip],
                )
            own = {clip.name for clip in exported.rig.known.clips}
            skeleton.clips = [clip for clip in skeleton.clips if clip.name in own]
        if path.exists() and path.stat().st_mtime > self.batch_start and not holds_same(path, skeleton, options):
            raise OvmeshError("another input has just written a different skeleton of this name; rename one", path)
        converts = self.as_xml or asked_version(model.options) or model.options.byte_order != "AUTO"
        may_write = named or is_ours(path) or not path.exists()
        if exported.edited or (may_write and converts):
            stage(path, self._encoded(skeleton, path, options, self.report), skeleton.clips)
        elif may_write:
            stage(path, stored_bytes(settings.files[0]), skeleton.clips)
        elif not holds_same(path, skeleton, model.options):
            self.report.warn("A different skeleton of this name is in the folder, and was left as it is", path.name)
        for name, linked in linked_skeletons(armature).items():
            if not (path := self._path(name)).exists():
                self._stage(path, self._encoded(linked, path, options, self.report), backup=False)
        self._bookkeeping.append(lambda: _note_export(exported, outputs))


def _clips_go_apart(options: ExportOptions) -> bool:
    return (
        TARGETS[options.target].skeleton_per_clip if options.clip_files == "AUTO" else options.clip_files == "PER_CLIP"
    )


def _skeleton_options(model: Model) -> ExportOptions:
    """A new skeleton takes the version that goes with its mesh."""
    is_new = model.skeleton and not settings_of(model.skeleton.rig.object.data).imported
    if is_new and model.mesh and model.mesh.version in VERSIONS and not asked_version(model.options):
        return replace(model.options, version=model.mesh.version)
    return model.options


def _note_export(exported: ExportedSkeleton, outputs: dict[str, str]) -> None:
    rig, armature = exported.rig, access.armature_data(exported.rig.object)
    if armature.library:
        return
    settings = settings_of(armature)
    settings.outputs = json.dumps(outputs)
    for bone in armature.bones:
        settings_of(bone).handle = rig.handles.get(bone.name, NO_HANDLE)
        if not settings_of(bone).original_name:
            settings_of(bone).shown_name = bone.name
    options, skeleton = WriteOptions(name_encoding=settings.name_encoding), exported.skeleton

    def store(entry: Any, content: Skeleton) -> None:
        write_ogre(file := io.BytesIO(), content, False, options, Report())
        store_file(entry, file.getvalue())

    # What is stored must keep agreeing with the handles.
    if settings.files and rig.known_handles[: len(rig.known.bones)] != list(range(len(rig.known.bones))):
        store(settings.files[0], skeleton)
    if settings.last_bones.content or len(skeleton.bones) > len(rig.known.bones):
        store(settings.last_bones, Skeleton(skeleton.bones))
