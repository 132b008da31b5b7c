"""The chunks of poses and of pose and morph animation."""

import numpy as np

from ....model.animation import BaseKey, MorphKey, MorphTrack, Pose, PoseKey, PoseTrack, VertexClip
from ....model.mesh import Mesh, target_name
from ..versions import MeshVersion
from .chunk_ids import MORPH_TRACK, POSE_TRACK, POSE_VERTEX, POSE_VERTEX_WITH_NORMAL, MeshChunk
from .chunks import ChunkReader, ChunkWriter


def _read_target(reader: ChunkReader) -> int | None:
    stored: int = reader.field("H")
    return stored - 1 if stored else None


def _stored_target(target: int | None) -> int:
    return 0 if target is None else target + 1


def read_poses(reader: ChunkReader, version: MeshVersion) -> list[Pose]:
    poses = []
    for _ in reader.children(MeshChunk.POSE):
        name, target = reader.string(), _read_target(reader)
        has_normals = version.animated_normals and reader.field("?")
        record = POSE_VERTEX_WITH_NORMAL if has_normals else POSE_VERTEX
        runs = [reader.run(record, "pose vertices").astype(record) for _ in reader.children(MeshChunk.POSE_VERTEX)]
        rows = np.concatenate([np.empty(0, record), *runs])
        normals = rows["normal"].copy() if has_normals else None
        poses.append(Pose(name, target, rows["vertex"].copy(), rows["offset"].copy(), normals))
    return poses


def read_clips(reader: ChunkReader, mesh: Mesh, version: MeshVersion) -> list[VertexClip]:
    vertex_counts = {target: len(geometry) for target, geometry in mesh.geometries().items()}
    clips = []
    for _ in reader.children(MeshChunk.CLIP):
        clip = VertexClip(reader.string(), reader.field("f"))
        if reader.enter(MeshChunk.BASE_KEY):
            clip.base_key = BaseKey(reader.string(), reader.field("f"))
        clip.tracks = [_read_track(reader, vertex_counts, version) for _ in reader.children(MeshChunk.TRACK)]
        clips.append(clip)
    return clips


def _read_track(reader: ChunkReader, counts: dict[int | None, int], version: MeshVersion) -> PoseTrack | MorphTrack:
    kind, target = reader.field("H"), _read_target(reader)
    if target not in counts:
        raise reader.error(f"an animation moves {target_name(target)}, which has no vertices of its own")
    if kind == MORPH_TRACK:
        morphs = [_read_morph(reader, counts[target], version) for _ in reader.children(MeshChunk.MORPH_KEY)]
        return MorphTrack(target, morphs)
    if kind != POSE_TRACK:
        raise reader.error(f"unknown kind of animation track, {kind}")
    keys = [
        PoseKey(reader.field("f"), [reader.fields("Hf") for _ in reader.children(MeshChunk.POSE_INFLUENCE)])
        for _ in reader.children(MeshChunk.POSE_KEY)
    ]
    return PoseTrack(target, keys)


def _read_morph(reader: ChunkReader, count: int, version: MeshVersion) -> MorphKey:
    time = reader.field("f")
    width = 6 if version.animated_normals and reader.field("?") else 3
    rows = reader.array(np.float32, count * width, "morph coordinates").reshape(count, width)
    return MorphKey(time, rows[:, :3], rows[:, 3:] if width == 6 else None)


def write_poses(writer: ChunkWriter, poses: list[Pose], version: MeshVersion) -> None:
    with writer.chunk(MeshChunk.POSES):
        for pose in poses:
            with writer.chunk(MeshChunk.POSE, "sH", pose.name, _stored_target(pose.target)):
                if version.animated_normals:
                    writer.fields("?", pose.normals is not None)
                columns = {"vertex": pose.vertices, "offset": pose.offsets}
                if pose.normals is None:
                    writer.run(MeshChunk.POSE_VERTEX, POSE_VERTEX, **columns)
                else:
                    writer.run(MeshChunk.POSE_VERTEX, POSE_VERTEX_WITH_NORMAL, **columns, normal=pose.normals)


def write_clips(writer: ChunkWriter, clips: list[VertexClip], version: MeshVersion) -> None:
    with writer.chunk(MeshChunk.CLIPS):
        for clip in clips:
            with writer.chunk(MeshChunk.CLIP, "sf", clip.name, clip.length):
                if clip.base_key:
                    writer.short_chunk(MeshChunk.BASE_KEY, "sf", clip.base_key.clip, clip.base_key.time)
                for track in clip.tracks:
                    _write_track(writer, track, version)


def _write_track(writer: ChunkWriter, track: PoseTrack | MorphTrack, version: MeshVersion) -> None:
    kind = MORPH_TRACK if isinstance(track, MorphTrack) else POSE_TRACK
    with writer.chunk(MeshChunk.TRACK, "HH", kind, _stored_target(track.target)):
        for key in track.keys:
            if isinstance(key, MorphKey):
                _write_morph(writer, key, version)
                continue
            with writer.chunk(MeshChunk.POSE_KEY, "f", key.time):
                for influence in key.influences:
                    writer.short_chunk(MeshChunk.POSE_INFLUENCE, "Hf", *influence)


def _write_morph(writer: ChunkWriter, key: MorphKey, version: MeshVersion) -> None:
    with writer.chunk(MeshChunk.MORPH_KEY, "f", key.time):
        if version.animated_normals:
            writer.fields("?", key.normals is not None)
        writer.array(key.positions if key.normals is None else np.hstack([key.positions, key.normals]), np.float32)
