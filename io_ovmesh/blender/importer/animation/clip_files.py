"""Imports the clips that a Torchlight model's `.ANIMATION` file lists, with their events as pose markers."""

import base64
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import bpy

from ....files.digests import digest_file
from ....files.names import fold, last_part
from ....files.suffixes import MESH_SUFFIXES, SKELETON_SUFFIXES, stem_of
from ....formats.assets import read_as
from ....formats.ogre.clip_list import FRAMES_PER_SECOND, ClipList, Section, events_of, read_clip_list
from ....formats.ogre.output_folder import link_name
from ....geometry.keyframes import without_base_keys
from ....model.animation import Clip
from ....model.budgets import require_within
from ....model.errors import OvmeshError, about_file
from ....model.report import Report
from ....model.skeleton import Skeleton
from ...common import access
from ...common.actions import MAX_CLIPS
from ...common.clip_files import CLIP_LIST_SUFFIX, ClipFileMetadata, ClipListMetadata
from ...common.names import blender_name, name_in_file
from ...common.rig import Rig
from ...common.state import frames_per_second
from ..run import ImportRun
from .clips import add_clips, retarget, rig_of

LEFT_OUT = "Clips that the .ANIMATION file lists could not be imported"


class ListedClip(NamedTuple):
    """`clip` is on the armature's bind pose, and has the name that the game knows it by."""

    clip: Clip
    origin: ClipFileMetadata


def read_listed_clips(
    obj: bpy.types.Object, skeleton: Path, lists: Sequence[Path], may_have_files: bool, run: ImportRun
) -> list[ListedClip]:
    """Reads the clips of the one of some `lists` that is this skeleton's, or else the clip files of its folder.

    Those are taken where its list cannot be read, and where it has none and `may_have_files`.
    """
    rig, listed, path = rig_of(obj, run), None, _choose_list(skeleton, lists, run)
    try:
        listed = read_clip_list(path) if path else None
    except OvmeshError as error:
        run.report.warn("The .ANIMATION file could not be read, so the clips have no events", str(error))
    content = base64.b64encode(listed.to_bytes()).decode() if listed else ""
    if listed is None and (path or may_have_files):
        name = path.name if path else stem_of(skeleton) + CLIP_LIST_SUFFIX
        listed, path = _list_folder(skeleton, rig, run), skeleton.with_name(name)
    if not (listed and path and (content or listed.entries)):
        return []
    ClipListMetadata(path.name, content).store(access.armature_data(obj))
    entries = [entry for entry in listed.entries if entry.get("FILE") and run.options.import_clips]
    require_within(MAX_CLIPS, len(entries), "clips", "Turn off Skeleton Clips to import the rest")
    found, seen = dict[str, ListedClip](), set[str]()
    for entry in run.progress.step_through(entries):
        if (file := fold(last_part(entry.get("FILE")))) not in seen:
            seen.add(file)
            try:
                for one in _read_entry(entry, path, skeleton, rig, run):
                    found.setdefault(fold(one.clip.name), one)
            except OvmeshError as error:
                run.report.warn(LEFT_OUT, str(error))
    return list(found.values())


def add_listed_clips(obj: bpy.types.Object, own: list[Clip], listed: list[ListedClip], run: ImportRun) -> None:
    """Adds them along with the skeleton's `own`, so that each action resets all that another moves."""
    names = {fold(clip.name) for clip in own}
    clips = [*own, *(one.clip for one in listed if fold(one.clip.name) not in names)]
    actions = {fold(name_in_file(action)): action for action in add_clips(obj, clips, None, run)}
    for clip, origin in listed:
        if action := actions.get(fold(clip.name)):
            for name, frame in origin.events:
                marker = action.pose_markers.new(blender_name(name))
                marker.frame = round(frame * frames_per_second() / FRAMES_PER_SECOND)
            replace(origin, action=name_in_file(action)).store(action)


def _choose_list(skeleton: Path, lists: Sequence[Path], run: ImportRun) -> Path | None:
    """Returns the list that is named after the mesh, else after the skeleton, else the only one that names that."""
    mesh = run.finder.named_by.get(skeleton)
    readable = [path for path in lists if run.finder.follow([path], (CLIP_LIST_SUFFIX,), mesh or skeleton, skeleton)]
    by_stem = {fold(path.stem): path for path in reversed(readable)}
    if named := next(filter(None, (by_stem.get(fold(stem_of(one))) for one in (mesh, skeleton) if one)), None):
        return named
    naming = []
    for path in readable if mesh else ():
        with suppress(OvmeshError):
            naming += [path] if read_clip_list(path).find(link_name(skeleton)) else []
    return naming[0] if len(naming) == 1 else None


def _list_folder(skeleton: Path, rig: Rig, run: ImportRun) -> ClipList:
    """Lists the files beside a skeleton that have its bones and one clip, and are not named after a mesh."""
    listed, folders, names = ClipList(), run.finder.folders, {bone.name for bone in rig.known.bones}
    taken = {fold(stem_of(path)) for path in (skeleton, *folders.files(skeleton.parent, MESH_SUFFIXES))}
    others = folders.files(skeleton.parent, SKELETON_SUFFIXES) if run.options.import_clips else ()
    for path in islice((path for path in others if fold(stem_of(path)) not in taken), MAX_CLIPS):
        with suppress(OvmeshError):
            if run.finder.follow([path], SKELETON_SUFFIXES, skeleton):
                theirs = read_as(Skeleton, path, run.options, Report())
                if len(theirs.clips) == 1 and names == {bone.name for bone in theirs.bones}:
                    listed.add(link_name(path))
                    run.report.inform("No list names the clips, so those of the folder were imported", path.name)
    return listed


def _read_entry(entry: Section, beside: Path, skeleton: Path, rig: Rig, run: ImportRun) -> Iterator[ListedClip]:
    """Yields the clip of an entry's file, if that has one."""
    file, folders = entry.get("FILE"), run.finder.folders
    name = last_part(file)
    # Every model has its own Idle, so no other folder is searched.
    folder = folders.subfolder(beside.parent, file[: -len(name)]) if name else None
    candidates = [folders.file(folder, form) for form in (name, f"{name}.xml")] if folder else []
    if (path := run.finder.follow(candidates, SKELETON_SUFFIXES, beside)) is None:
        raise OvmeshError(f"{file} was not found")
    source, stem = read_as(Skeleton, path, run.options, run.report), stem_of(Path(name))
    clip = min(without_base_keys(source.clips), key=lambda clip: fold(clip.name) != fold(stem), default=None)
    if clip is None:
        run.report.warn(LEFT_OUT, f"{file} holds no clip", path != skeleton)
        return
    run.report.warn("Only one clip of each listed file was imported", file, path != skeleton and len(source.clips) > 1)
    events = list(events_of(entry).values())
    kind = "Events without a name, or a number as their frame, got no marker and stay as they are"
    run.report.warn(kind, file, len(entry.sections("KEY")) - len(events))
    shown = clip.name if path == skeleton or fold(clip.name) == fold(stem) else stem
    with about_file(path):
        (moved,) = retarget([replace(clip, name=shown)], source, rig, run)
    yield ListedClip(moved, ClipFileMetadata(file, shown, clip.name, str(path), digest_file(path), list(events)))
