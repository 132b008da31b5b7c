"""What is written for each target's engine, and what `check` says of files that it cannot load or play."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import io_ovmesh
from io_ovmesh.geometry.scale_rules import convert_scale_rule, play_clip, solve_keys
from io_ovmesh.model.animation import BaseKey, Clip
from io_ovmesh.model.mesh import Lod
from io_ovmesh.model.skeleton import AnimationLink, Bone, Skeleton
from io_ovmesh.model.vertices import BINORMAL, Element, Semantic, Storage
from support import samples
from support.materials import put, script
from support.samples import floats, read, rewritten, track, turn, write

TIMES = np.linspace(0, 1, 23)


def faults(path, target):
    issues = io_ovmesh.check(path, target=target, report=io_ovmesh.Report())
    return [issue.problem for issue in issues if issue.is_fault and "missing" not in issue.problem]


def with_element(mesh, semantic, values, **details):
    geometry = mesh.submeshes[0].geometry
    geometry.elements = [element for element in geometry.elements if element.semantic is not semantic]
    geometry.elements.append(Element(semantic, np.tile(floats(values), (len(geometry), 1)), **details))
    return mesh


def pose_normals():
    mesh = samples.posed()
    mesh.poses = [replace(pose, normals=np.ones_like(pose.offsets)) for pose in mesh.poses]
    return mesh


def stretched(seed=0):
    random = np.random.default_rng(seed)
    bones = [
        Bone(f"b{n}", n - 1 if n else None, random.normal(size=3), turn(random.normal(size=3), 1)) for n in range(4)
    ]
    tracks = [
        track(n, [0, 0.4, 1], angles=list(random.normal(size=3) / 2), scales=random.uniform(0.5, 2, (3, 3)).tolist())
        for n in (1, 2)
    ]
    return Skeleton(bones, [Clip("Squash", 1, tracks)])


def rig_with(**changes):
    return replace(samples.skeleton(), **changes)


@pytest.mark.parametrize(
    ("target", "asset", "words"),
    [
        ("ogre-1-9", samples.quad(), "does not load version 1.100"),
        ("ogre-1-10", pose_normals(), "poses that have normals"),
        ("kenshi", with_element(samples.quad(), Semantic.UV, (0.5, 1), storage=Storage.HALF), "its type, half"),
        (
            "ogre-1-10",
            with_element(samples.quad(), Semantic.COLOUR, (1, 0, 0, 1), storage=Storage.UBYTE_NORM),
            "its type",
        ),
        ("ogre-next", with_element(samples.quad(), Semantic.NORMAL, (0, 0, 1, 0)), "QTangent"),
        (
            "ogre-next",
            replace(samples.with_levels(), lod_strategy="pixel_count", lods=[Lod(90, [np.arange(3)])]),
            "pixel",
        ),
        ("ogre-next", io_ovmesh.Mesh([replace(samples.quad().submeshes[0], material="BaseWhite")]), "BaseWhite"),
        ("ogre-next", replace(samples.skinned(), skeleton_link=""), "names no skeleton"),
        ("ogre-next", rig_with(clips=[Clip("Pose", 0, [track(0, [0])])]), "no length"),
        ("ogre-next", rig_with(clips=[Clip("Add", 1, [track(0, [0, 1])], BaseKey("", 0))]), "base key"),
        ("ogre-14", io_ovmesh.Mesh([replace(samples.quad().submeshes[0], texture_aliases=[("a", "b")])]), "aliases"),
        ("torchlight", samples.skeleton(), "skeleton version 1.80"),
    ],
)
def test_check_finds_what_a_conversion_for_the_target_mends(tmp_path, target, asset, words):
    name = "a.skeleton" if isinstance(asset, Skeleton) else "a.mesh"
    write(asset, tmp_path / name)
    assert any(words in problem for problem in faults(tmp_path / name, target))
    write(read(tmp_path / name), tmp_path / "out" / name, target=target)
    assert faults(tmp_path / "out" / name, target) == []


@pytest.mark.parametrize(("target", "is_fault"), [("ogre-14", False), ("ogre-1-10", True), ("ogre-next", True)])
def test_check_knows_the_words_of_scripts(tmp_path, target, is_fault):
    path = put(tmp_path / "a.material", script("M", "rtshader_system\n{\nlighting_stage metal_roughness\n}"))
    assert bool(faults(path, target)) == is_fault


@pytest.mark.parametrize("name", ["a.mesh", "a.mesh.xml"])
def test_an_empty_level_gets_a_triangle_of_no_size(tmp_path, name):
    mesh = replace(samples.with_levels(), lods=[Lod(10, [np.empty(0, np.uint16)])])
    assert rewritten(mesh, tmp_path / name).lods[0].indices[0].tolist() == [0, 0, 0]


def test_ogre_next_gets_colours_in_the_order_of_their_bytes(tmp_path):
    mesh = with_element(samples.quad(), Semantic.COLOUR, (1, 0, 0, 1), storage=Storage.COLOUR_ARGB)
    write(mesh, tmp_path / "a.mesh", target="ogre-next")
    assert (tmp_path / "a.mesh").read_bytes().count(bytes([255, 0, 0, 255])) == 4


def test_new_tangents_stay_out_of_the_buffer_that_ogre_rebuilds(tmp_path):
    mesh = with_element(samples.skinned(), Semantic.BLEND_WEIGHTS, (1,), source=2)
    mesh.version = "1.100"
    geometry = rewritten(mesh, tmp_path / "a.mesh", target="kenshi").submeshes[0].geometry
    assert geometry.tangents is not None
    assert Semantic.BLEND_WEIGHTS not in {element.semantic for element in geometry.elements}


@pytest.mark.parametrize(
    ("options", "y"),
    [({"tangents": "BINORMAL"}, 1), ({"target": "kenshi"}, -1), ({"target": "kenshi", "binormals": "UP"}, 1)],
)
def test_binormals_point_as_the_target_or_the_option_says(tmp_path, options, y):
    once = rewritten(samples.quad(), tmp_path / "a.mesh", **options)
    for mesh in (once, rewritten(once, tmp_path / "b.mesh", **options)):
        assert mesh.submeshes[0].geometry.values(BINORMAL) == pytest.approx(np.tile([0, y, 0], (4, 1)))


def test_ogre_next_gets_linked_clips_as_its_own(tmp_path):
    write(samples.skeleton(), tmp_path / "moves.skeleton")
    write(rig_with(clips=[], links=[AnimationLink("moves.skeleton")]), tmp_path / "a.skeleton")
    result = rewritten(read(tmp_path / "a.skeleton"), tmp_path / "out/a.skeleton", target="ogre-next")
    assert [clip.name for clip in result.clips] == [clip.name for clip in samples.skeleton().clips]
    assert result.links == []


@given(st.integers(0, 1000), st.booleans())
def test_keys_that_are_solved_give_the_deformation_again(seed, by_matrix):
    skeleton = stretched(seed)
    played = play_clip(skeleton, skeleton.clips[0], TIMES, by_matrix)
    keys = solve_keys(skeleton, played, by_matrix)
    assert keys[:, 1, 7:] == pytest.approx(
        np.column_stack([np.interp(TIMES, [0, 0.4, 1], s) for s in skeleton.clips[0].tracks[0].scales.T]), abs=1e-5
    )


@given(st.integers(0, 1000))
def test_a_stretched_rig_plays_alike_by_matrix(seed):
    skeleton = stretched(seed)
    converted, _, differing = convert_scale_rule(skeleton, by_matrix=True)
    assert not differing
    wanted = play_clip(skeleton, skeleton.clips[0], TIMES, by_matrix=False)
    assert play_clip(converted, converted.clips[0], TIMES, by_matrix=True) == pytest.approx(wanted, abs=0.003)


@pytest.mark.parametrize(("version", "is_converted"), [("1.100", True), ("2.1", False)])
def test_the_meshes_on_a_skeleton_tell_which_rule_it_was_made_for(tmp_path, version, is_converted):
    write(stretched(), tmp_path / "leg.skeleton")
    write(samples.skinned(), tmp_path / "body.mesh", version=version)
    assert bool(faults(tmp_path / "leg.skeleton", "ogre-next")) == is_converted
    report = write(read(tmp_path / "leg.skeleton"), tmp_path / "out/leg.skeleton", target="ogre-next")
    assert ("left their stretched parents" in report) == is_converted


def test_a_target_gives_morphed_positions_a_buffer_of_their_own(tmp_path):
    write(replace(samples.morphed(), version="1.100"), tmp_path / "a.mesh")
    assert "a buffer of its own" in faults(tmp_path / "a.mesh", "ogre-14")[0]
    write(read(tmp_path / "a.mesh"), tmp_path / "b.mesh", target="ogre-14")
    assert faults(tmp_path / "b.mesh", "ogre-14") == []


def test_ogre_reads_levels_after_the_bounds_where_older_ogre_next_needs_them(tmp_path, judge):
    write(samples.with_levels(), tmp_path / "a.mesh", target="ogre-next", version="1.100")
    content = (tmp_path / "a.mesh").read_bytes()
    assert content.index(bytes([0, 0x90, 34, 0, 0, 0])) < content.index(b"distance_sphere")
    assert judge.dump(tmp_path / "a.mesh")[0]["lods"] == 3
