"""Small files that mean much end in a result or a clear refusal."""

import tracemalloc

import numpy as np
import pytest

import io_ovmesh
from io_ovmesh.cli.main import main
from io_ovmesh.geometry.comparison import differences
from io_ovmesh.geometry.keyframes import playable_clips
from io_ovmesh.model.animation import Clip, PoseKey, PoseTrack, VertexClip
from io_ovmesh.model.skeleton import AnimationLink, Bone, Skeleton
from support import samples


def test_diff_of_many_poses_finds_the_one_that_differs_in_little_memory():
    first, second = (samples.with_poses(samples.cloud(30_000), 8000) for _ in range(2))
    second.poses[7000].offsets[0, 0] = 0.5
    tracemalloc.start()
    try:
        lines = differences(first, second)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert lines == ["submesh 0: pose 'p7000' differs at 1 of 3 corners, by up to 0.5"]
    assert peak < 50e6


def test_diff_finds_the_key_that_differs():
    first, second = samples.posed(), samples.posed()
    second.clips[0].tracks[1].keys[1].influences = [(2, 1.0)]
    assert differences(first, second) == ["submesh 1: animation 'Speak' differs at 0.375 s"]


@pytest.mark.parametrize("verb", ["info", "check", "convert"])
def test_many_unindexed_submeshes_cost_only_their_file(tmp_path, capsys, verb):
    samples.write(samples.cloud(30_000, 5000, ()), tmp_path / "a.mesh")
    samples.write(samples.cloud(30_000, 3, ()), tmp_path / "b.mesh")
    assert main([verb, str(tmp_path), "--jobs", "1"]) == 1
    errors = capsys.readouterr().err
    assert "a.mesh: 150,000,000 indices are drawn" in errors
    assert errors.endswith(", 1 failed\n")


def test_keys_that_each_name_another_pose_are_refused(tmp_path):
    mesh = samples.with_poses(samples.cloud(3), 3000)
    mesh.clips = [VertexClip("All", 1, [PoseTrack(None, [PoseKey(n / 3000, [(n, 1)]) for n in range(3000)])])]
    with pytest.raises(io_ovmesh.OvmeshError, match="9,000,000 influences"):
        samples.rewritten(mesh, tmp_path / "a.mesh")


def test_poses_are_not_copied_to_every_submesh_without_end(tmp_path):
    with pytest.raises(io_ovmesh.OvmeshError, match="250,000 copies"):
        samples.write(samples.with_poses(samples.cloud(3, 500), 500), tmp_path / "a.mesh", geometry="own")


def test_skeletons_that_all_link_each_other_are_each_taken_once():
    names = [f"{number}.skeleton" for number in range(30)]
    links = [AnimationLink(name, 2) for name in names]
    linked = {n: Skeleton([Bone("b")], [Clip(n, 1, [samples.track(0, [0], [(1, 0, 0)])])], links) for n in names}
    clips = playable_clips(Skeleton([Bone("b")], links=links), linked)
    assert [clip.name for clip in clips] == names
    assert np.array_equal([clip.tracks[0].translations[0, 0] for clip in clips[:3]], [2, 4, 8])
