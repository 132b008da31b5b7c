"""The binary `.skeleton` file."""

import numpy as np

from ....model.animation import BaseKey, BoneTrack, Clip
from ....model.errors import OvmeshError
from ....model.report import Report
from ....model.skeleton import AnimationLink, Bone, Skeleton
from ....model.vertices import Array
from ..versions import SKELETON_HEADERS, unknown_version
from .chunk_ids import BONE_KEY, BONE_KEY_WITH_SCALE, SkeletonChunk
from .chunks import ChunkReader, ChunkWriter

# A bone's stored length leaves out its name, and tells whether a scale follows.
BONE_LENGTH, BONE_LENGTH_WITH_SCALE = 36, 48
MAX_BONES_READ = 4096
TOP_LEVEL = (SkeletonChunk.BLEND_MODE, SkeletonChunk.BONE, SkeletonChunk.PARENT, SkeletonChunk.CLIP, SkeletonChunk.LINK)


def in_handle_order(bones: dict[int, Bone], report: Report) -> list[Bone]:
    """Returns the bones as a list, with a placeholder for each handle that the file skips."""
    count = max(bones, default=-1) + 1
    if count > MAX_BONES_READ or min(bones, default=0) < 0:
        raise OvmeshError(f"bone handles must lie between 0 and {MAX_BONES_READ - 1:,}")
    report.warn("Handles that the skeleton skips were filled with unused bones", count=count - len(bones))
    return [bones.get(handle) or Bone(f"unused_{handle}") for handle in range(count)]


def read_skeleton(reader: ChunkReader) -> Skeleton:
    version = next((name for name, header in SKELETON_HEADERS.items() if header == reader.header), None)
    if version is None:
        raise unknown_version(reader.header)
    reader.known_ids = frozenset(SkeletonChunk)
    skeleton = Skeleton(version=version, byte_order=reader.byte_order)
    bones: dict[int, Bone] = {}
    for chunk in reader.children(*TOP_LEVEL):
        match chunk:
            case SkeletonChunk.BLEND_MODE:
                skeleton.cumulative = reader.field("H") == 1
            case SkeletonChunk.BONE:
                _read_bone(reader, bones)
            case SkeletonChunk.PARENT:
                child, parent = reader.fields("HH")
                if child not in bones:
                    raise reader.error(f"a parent is given for bone {child}, which does not exist")
                bones[child].parent = parent
            case SkeletonChunk.CLIP:
                skeleton.clips.append(_read_clip(reader))
            case SkeletonChunk.LINK:
                skeleton.links.append(AnimationLink(reader.string(), reader.field("f")))
    if not bones and not skeleton.links:
        raise reader.cut_short("the skeleton has no bones")
    reader.finish()
    skeleton.bones = in_handle_order(bones, reader.report)
    return skeleton


def _read_bone(reader: ChunkReader, bones: dict[int, Bone]) -> None:
    has_scale = reader.length > BONE_LENGTH
    name, handle = reader.string(), reader.field("H")
    if handle in bones:
        raise reader.error(f"two bones have handle {handle}")
    values = reader.array(np.float32, 10 if has_scale else 7, "numbers of a bone")
    bones[handle] = Bone(name, None, values[:3], np.roll(values[3:7], 1))
    if has_scale:
        bones[handle].scale = values[7:]


def _read_clip(reader: ChunkReader) -> Clip:
    claimed_end = reader.claimed_end
    clip = Clip(reader.string(), reader.field("f"))
    if reader.enter(SkeletonChunk.BASE_KEY):
        clip.base_key = BaseKey(reader.string(), reader.field("f"))
    clip.tracks = [_read_track(reader) for _ in reader.children(SkeletonChunk.TRACK)]
    if claimed_end - len(reader.data) >= BONE_KEY.itemsize and reader.left < 6:
        raise reader.cut_short(f"the clip {clip.name!r} stops before its end")
    return clip


def _read_track(reader: ChunkReader) -> BoneTrack:
    handle = reader.field("H")
    runs = []
    for _ in reader.children(SkeletonChunk.KEY):
        scaled = reader.length > BONE_KEY.itemsize
        keys = reader.run(BONE_KEY_WITH_SCALE if scaled else BONE_KEY, "keys", same_length=True)
        rows = np.ones((len(keys), 11), np.float32)
        rows[:, 0], rows[:, 1:4] = keys["time"], keys["translation"]
        rows[:, 4], rows[:, 5:8] = keys["rotation"][:, 3], keys["rotation"][:, :3]
        if scaled:
            rows[:, 8:] = keys["scale"]
        runs.append(rows)
    rows = runs[0] if len(runs) == 1 else np.concatenate([np.empty((0, 11), np.float32), *runs])
    return BoneTrack(handle, rows[:, 0], rows[:, 1:4], rows[:, 4:8], rows[:, 8:])


def write_skeleton(writer: ChunkWriter, skeleton: Skeleton) -> None:
    if skeleton.version != "1.10":
        writer.short_chunk(SkeletonChunk.BLEND_MODE, "H", int(skeleton.cumulative))
    for handle, bone in enumerate(skeleton.bones):
        scaled = _is_scaled(bone.scale)
        writer.fields("HIsH", SkeletonChunk.BONE, BONE_LENGTH_WITH_SCALE if scaled else BONE_LENGTH, bone.name, handle)
        for values in (bone.position, np.roll(bone.rotation, -1), *([bone.scale] if scaled else [])):
            writer.array(values, np.float32)
    for handle, bone in enumerate(skeleton.bones):
        if bone.parent is not None:
            writer.short_chunk(SkeletonChunk.PARENT, "HH", handle, bone.parent)
    for clip in skeleton.clips:
        _write_clip(writer, clip)
    for link in skeleton.links:
        writer.short_chunk(SkeletonChunk.LINK, "sf", link.skeleton, link.scale)


def _is_scaled(scales: Array) -> bool:
    return bool((np.asarray(scales) != 1).any())


def _write_clip(writer: ChunkWriter, clip: Clip) -> None:
    with writer.chunk(SkeletonChunk.CLIP, "sf", clip.name, clip.length):
        if clip.base_key:
            writer.short_chunk(SkeletonChunk.BASE_KEY, "sf", clip.base_key.clip, clip.base_key.time)
        for track in clip.tracks:
            with writer.chunk(SkeletonChunk.TRACK, "H", track.bone):
                keys = {"time": track.times, "rotation": track.rotations[:, [1, 2, 3, 0]]}
                keys["translation"] = track.translations
                if _is_scaled(track.scales):
                    writer.run(SkeletonChunk.KEY, BONE_KEY_WITH_SCALE, **keys, scale=track.scales)
                else:
                    writer.run(SkeletonChunk.KEY, BONE_KEY, **keys)
