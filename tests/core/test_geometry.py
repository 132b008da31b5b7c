import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from io_ovmesh.geometry import quaternions, rows
from io_ovmesh.geometry.bones import bind_pose, local_bind_pose, to_parent_space
from io_ovmesh.geometry.comparison import differences
from io_ovmesh.geometry.keyframes import play_alike, reduce_keyframes
from io_ovmesh.geometry.primitives import collapse, expand
from io_ovmesh.geometry.reindex import share_geometry, unshare_geometry
from io_ovmesh.geometry.sampling import refine_tracks, sample_adaptively
from io_ovmesh.geometry.weights import to_skin
from io_ovmesh.geometry.winding import plain_parities
from io_ovmesh.model.mesh import Operation
from io_ovmesh.model.vertices import Weights
from support import samples, strategies

few_values = arrays(np.float32, st.tuples(st.integers(0, 40), st.just(3)), elements=st.sampled_from([0.0, -0.0, 1, 2]))


@pytest.mark.parametrize("mixer", [rows.MIXER, np.uint64(0)], ids=["hashed", "all hashes collide"])
@given(table=few_values)
def test_rows_are_grouped_exactly(mixer, table):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(rows, "MIXER", mixer)
        patch.setattr(rows, "FEW_ROWS", 0)
        firsts, groups = rows.group_rows(table)
    assert all(map(np.array_equal, (firsts, groups), rows.group_rows(table)))
    listed = table.tolist()
    assert firsts[groups].tolist() == [listed.index(row) for row in listed]


@given(few_values)
def test_corners_share_a_vertex_exactly_where_they_agree(table):
    vertices = np.arange(len(table)) % 4
    chosen, numbers = rows.split_corners(vertices, 5, [(table, 0)])
    assert np.array_equal(table[chosen][numbers], table)
    assert np.array_equal(vertices[chosen][numbers], vertices)
    assert len(chosen) == len({(vertex, *row) for vertex, row in zip(vertices, table.tolist(), strict=True)})


@pytest.mark.parametrize(
    ("operation", "drawn"),
    [
        (Operation.TRIANGLE_STRIP, [[0, 1, 2], [2, 1, 3]]),
        (Operation.TRIANGLE_FAN, [[0, 1, 2], [0, 2, 3]]),
        (Operation.LINE_STRIP, [[0, 1], [1, 2], [2, 3]]),
        (Operation.LINE_LIST, [[0, 1], [2, 3]]),
    ],
)
def test_primitives(operation, drawn):
    assert expand(np.arange(4), operation).tolist() == drawn
    indices, kept = collapse(np.array(drawn), operation)
    assert (indices.tolist(), kept) == ([0, 1, 2, 3], operation)


@given(strategies.rotations(6))
def test_quaternions_survive_matrices(rotations):
    rotations = quaternions.normalise(rotations)
    again = quaternions.from_matrices(quaternions.to_matrices(rotations))
    assert quaternions.angles_between(rotations, again).max() < 1e-9


@given(strategies.skeletons(st.floats(-4, 4, width=32), st.floats(0.5, 2, width=32)))
def test_model_space_and_back(skeleton):
    for ours, theirs in zip(to_parent_space(skeleton, bind_pose(skeleton)), local_bind_pose(skeleton), strict=True):
        assert np.allclose(ours, theirs, atol=1e-9)


def test_of_equal_weights_the_later_are_kept_as_in_ogre():
    skin = to_skin(Weights(np.zeros(5, int), np.array([7, 1, 2, 3, 9]), samples.floats([1, 2, 2, 3, 1])), 1)
    assert (skin.bones.tolist(), skin.weights.tolist()) == ([[3, 2, 1, 9]], [[0.375, 0.25, 0.25, 0.125]])


def test_thinning_keeps_within_its_tolerance():
    times = np.linspace(0, 1, 400).tolist()
    dense = samples.track(0, times, [(np.sin(5 * t), 0, 0) for t in times], [9 * t for t in times])
    dense.rotations = quaternions.normalise(dense.rotations)
    thin = reduce_keyframes(dense, 1, 1e-3)
    assert len(thin.times) < 100
    assert play_alike(dense, thin, 1, 1.01e-3)


@given(strategies.meshes())
def test_unsharing_changes_no_meaning(mesh):
    assert unshare_geometry(mesh).shared_geometry is None
    assert [line for line in differences(mesh, unshare_geometry(mesh)) if not line.startswith("poses")] == []


def test_sharing_changes_no_meaning():
    mesh = samples.posed()
    mesh.poses, mesh.clips = [], []
    assert len(share_geometry(mesh).shared_geometry) == 32
    assert not differences(mesh, share_geometry(mesh))


@given(arrays(np.int32, st.tuples(st.integers(0, 60), st.just(3)), elements=st.sampled_from([0, 1, 2, 2**31 - 1])))
def test_no_repeated_row_escapes(table):
    listed = table.tolist()
    assert {place for place, row in enumerate(listed) if listed.count(row) > 1} <= set(rows.may_repeat(*table.T))


@given(table=few_values.filter(len), wide=st.booleans(), data=st.data())
def test_rows_are_taken_and_marked_across_blocks(table, wide, data):
    shape = st.tuples(st.integers(0, 30), st.just(2))
    indices = data.draw(arrays(np.intp if wide else np.int32, shape, elements=st.integers(0, len(table) - 1)))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(rows, "ROWS_IN_CACHE", 4)
        assert np.array_equal(rows.take(table[:, ::2], indices), table[indices][..., ::2])
        assert np.flatnonzero(rows.are_used(len(table), indices)).tolist() == sorted(set(indices.flat))


@pytest.mark.parametrize(
    ("uvs", "vertices", "parity"),
    [
        ([(0, 0), (1, 0), (1, 1), (0, 1)], [0, 1, 2, 3], 1),
        ([(1, 0), (0, 0), (0, 1), (1, 1)], [0, 1, 2, 3], -1),
        ([(0, 0), (0, 1e-6), (1e-6, 0)], [0, 1, 2], -1),
        ([(0, 0), (1, 0), (0, 1), (1, 1)], [0, 1, 2, 3], 0),
        ([(0, 0), (1, 1), (2, 2)], [0, 1, 2], 0),
        ([(0, 0), (1, 0), (np.nan, 1)], [0, 1, 2], 0),
        ([(0, 0), (1, 0), (1, 1), (0, 1)], [0, 1, 4, 3], 0),
    ],
    ids=["upright", "mirrored", "tiny", "twisted", "flat", "not a number", "two corners in one place"],
)
def test_a_face_has_a_parity_only_where_its_winding_is_plain(uvs, vertices, parity):
    positions = samples.floats([(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0), (0, 0, 0)])
    found = plain_parities(samples.floats(uvs), positions, np.array(vertices), np.array([0]))
    assert found.tolist() == [parity] * len(uvs)


@given(st.lists(st.floats(0, 9), min_size=1, max_size=4), st.integers(1, 5))
def test_tracks_that_are_sampled_together_get_the_frames_that_each_gets_alone(speeds, count):
    def measure(frames):
        return np.sin(frames[:, None] * speeds)

    def strays(before, after, share, measured):
        return np.abs(before + (after - before) * share - measured) > 0.01

    whole = np.arange(float(count))
    for track, (frames, values) in enumerate(refine_tracks(whole, measure(whole), measure, strays)):
        alone = sample_adaptively(whole, lambda at, track=track: measure(at)[:, track], strays)
        assert (frames.tolist(), values.tolist()) == (alone[0].tolist(), alone[1].tolist())
