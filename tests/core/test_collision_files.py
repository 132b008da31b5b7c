"""Kenshi's collision files, a scene's colliders and fitted boxes, without Blender."""

import json
import os
import re

import numpy as np
import pytest

import io_ovmesh
from io_ovmesh import Actor, Collider, Collision, OvmeshError, Report
from io_ovmesh.cli.main import main
from io_ovmesh.formats.physx.cooked import read_cooked
from io_ovmesh.geometry import quaternions
from io_ovmesh.geometry.colliders import bounds_of, colliders_in_world, fit_box, pose_of, surface_of
from io_ovmesh.geometry.comparison import differences
from io_ovmesh.model.collider import Motion, Shape
from io_ovmesh.model.mesh import Mesh, Submesh
from io_ovmesh.model.scene import Node, Scene
from io_ovmesh.model.vertices import Element, Geometry, Semantic
from support.collision_files import GAME_FILE, POINTS, TRIANGLES, as_elements, cooked_hull, cooked_mesh


@pytest.fixture
def game_file(tmp_path):
    (tmp_path / "hut.xml").write_text(GAME_FILE)
    return tmp_path / "hut.xml"


def random_collider(random, shape):
    pose = random.uniform(-5, 5, 3), quaternions.normalise(random.normal(size=4))
    sizes = random.uniform(0.2, 3, 3), *random.uniform(0.2, 3, 2)
    return Collider(shape, "a & <b>", *pose, *sizes, POINTS * random.uniform(0.5, 2, 3), TRIANGLES)


def test_a_game_s_file_is_read_with_its_cooked_meshes(game_file):
    walls, door = io_ovmesh.read(game_file).actors
    box, hull, mesh = colliders_in_world(walls)
    assert np.allclose(bounds_of([box]), [(8, 4, -3), (12, 6, 3)])
    assert np.allclose(bounds_of([hull]), [(8, 0, 0), (10, 1, 3)])
    assert (box.friction, box.bounce, box.trigger, hull.trigger, mesh.motion) == (0.3, 0.5, False, True, "static")
    assert np.array_equal(mesh.triangles, TRIANGLES)
    (capsule,) = colliders_in_world(door)
    assert np.allclose(bounds_of([capsule]), [(-0.5, 3.5, 0), (0.5, 4.5, 3)])
    assert (capsule.motion, capsule.mass) == ("dynamic", pytest.approx(2 * np.pi * (0.5 + 1 / 6)))


@pytest.mark.parametrize("data", [cooked_hull(), cooked_mesh(), cooked_mesh(0x12, "<u2"), cooked_mesh(0x02, "<u4")])
def test_cooked_indices_have_any_width(data):
    vertices, indices, _ = read_cooked(data)
    assert np.array_equal(vertices, POINTS.ravel())
    assert np.array_equal(indices, TRIANGLES.ravel())


@pytest.mark.parametrize("seed", range(10))
def test_what_is_written_is_read_again(tmp_path, seed):
    random, actors = np.random.default_rng(seed), []
    for number, motion in enumerate(Motion):
        colliders = [random_collider(random, shape) for shape in Shape]
        for one in colliders:
            one.motion, one.trigger, (one.mass, one.friction, one.bounce) = (
                motion,
                random.random() < 0.3,
                random.random(3),
            )
        actors.append(Actor(f"Тело {number}", colliders, random.normal(size=3), random.normal(size=4)))
    io_ovmesh.write(Collision(actors), tmp_path / "a.xml")
    again = io_ovmesh.read(tmp_path / "a.xml")
    assert not differences(Collision(actors), again)
    again.actors[seed % 3].colliders[seed % 5].position += 0.01
    assert len(differences(Collision(actors), again)) == 1


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"1 2 3"', '"1 2"', "dimensions of <NxBoxShapeDesc> has 2 numbers, not 3"),
        ('radius="0.5"', 'radius="0,5"', "has 2 numbers, not 1"),
        ('radius="0.5"', 'radius="nan"', "not finite"),
        ("10 0 0<", "ten 0 0<", "not a number"),
        ('meshData="ConvexMesh_0"', 'meshData="Gone"', "names the mesh 'Gone'"),
        ("4E5853014D455348", "4E5853014D4553", "cookedData of <NxTriangleMeshDesc> is damaged"),
        ("</NxSceneDesc>", "", "not well-formed"),
    ],
)
def test_a_damaged_file_is_refused_with_its_line(game_file, old, new, cause):
    game_file.write_text(GAME_FILE.replace(old, new))
    with pytest.raises(OvmeshError, match=rf"hut.xml.*line \d+.*{cause}"):
        io_ovmesh.read(game_file)


def test_changed_characters_never_crash(game_file):
    random = np.random.default_rng(0)
    outcomes = set()
    for place in random.integers(len(GAME_FILE), size=300):
        game_file.write_text(GAME_FILE[:place] + random.choice(list("0F-e ")) + GAME_FILE[place + 1 :])
        try:
            io_ovmesh.check(game_file)
            outcomes.add("read")
        except OvmeshError:
            outcomes.add("refused")
    assert outcomes == {"read", "refused"}


def test_info_check_convert_and_diff_take_collision_files_and_pass_over_other_xml(game_file, monkeypatch, capsys):
    monkeypatch.chdir(game_file.parent)
    game_file.with_name("settings.xml").write_text("<settings/>")
    assert main(["info", ".", "--json"]) == 0
    assert json.dumps(json.loads(capsys.readouterr().out)).count('"shape"') == 4
    assert [main(line.split()) for line in ("check .", "convert hut.xml copy.xml", "diff hut.xml copy.xml")] == [0] * 3
    assert "<NxPlaneShapeDesc" in game_file.with_name("copy.xml").read_text()
    game_file.write_text(GAME_FILE.replace('"1 2 3"', '"1 -2 3"').replace("<density>2", "<density>3"))
    capsys.readouterr()
    assert main(["check", "hut.xml"]) == main(["diff", "hut.xml", "copy.xml"]) == 1
    assert "the box of 'Walls' has a negative size" in capsys.readouterr().out


def test_the_game_s_caches_of_a_changed_file_are_removed_and_backed_up(game_file):
    folder, collision, report = game_file.parent, io_ovmesh.read(game_file), Report()
    for name in ("hut.bin", "hut_0.85.bin", "hut_2.bin", "hut_2.xml", "hut_roof.bin"):
        (folder / name).write_bytes(b"NXUSTREAM\0old")
        os.utime(folder / name, (0, 0))
    (folder / "hut_3.bin").write_bytes(b"something else")
    assert "Kenshi loads hut.bin in its place" in io_ovmesh.check(game_file)[0].problem
    io_ovmesh.write(collision, game_file, report=report)
    assert sorted(path.name for path in folder.glob("*.bin")) == ["hut_2.bin", "hut_3.bin", "hut_roof.bin"]
    assert {path.name for path in report.backed_up} == {"hut.xml", "hut.bin", "hut_0.85.bin"}


def test_a_scene_s_collision_meshes_are_written_checked_and_brought_along(tmp_path):
    colliders = [Collider(Shape.HULL, vertices=POINTS, triangles=TRIANGLES), Collider(Shape.SPHERE, radius=2)]
    for _ in range(2):
        io_ovmesh.write(Scene([Node("Rock", scale=np.full(3, 2.0), colliders=colliders)]), tmp_path / "a.scene")
    (node,) = io_ovmesh.read(tmp_path / "a.scene").nodes
    assert (node.colliders[0].file, node.colliders[1].radius, node.user_data) == ("Rock_collision.mesh", 2, {})
    assert main(["convert", str(tmp_path / "a.scene"), str(tmp_path / "out") + os.sep]) == 0
    assert np.allclose(io_ovmesh.read(tmp_path / "out/Rock_collision.mesh").submeshes[0].geometry.positions, POINTS / 2)
    (tmp_path / "out/Rock_collision.mesh").unlink()
    (tmp_path / "Rock_collision.mesh").unlink()
    assert "collision mesh 'Rock_collision.mesh' is missing" in io_ovmesh.check(tmp_path / "a.scene")[0].problem


def test_blender2ogre_s_collision_file_is_a_static_mesh_and_other_user_data_stays(tmp_path):
    (tmp_path / "a.scene").write_text("""<scene formatVersion="1.1"><nodes>
        <node name="Rock"><entity meshFile="rock.mesh" collisionFile="_collision_rock.mesh"/></node>
        <node name="Odd"><userData><property name="physics.colliders" type="str" data="many"/></userData></node>
    </nodes></scene>""")
    io_ovmesh.write(io_ovmesh.read(tmp_path / "a.scene"), tmp_path / "b.scene")
    rock, odd = io_ovmesh.read(tmp_path / "b.scene").nodes
    assert [(one.shape, one.motion, one.file) for one in rock.colliders] == [("mesh", "static", "_collision_rock.mesh")]
    assert 'collisionFile="_collision_rock.mesh"' in (tmp_path / "b.scene").read_text()
    assert (odd.user_data, odd.colliders) == ({"physics.colliders": "many"}, [])


@pytest.mark.parametrize("seed", range(10))
def test_a_fitted_box_holds_its_shapes_and_finds_a_turned_box(seed):
    random = np.random.default_rng(seed)
    colliders = [random_collider(random, shape) for shape in Shape]
    box = fit_box(colliders)
    points = np.vstack([surface_of(one)[0] for one in colliders])
    assert (np.abs((points - box.position) @ pose_of(box)[:3, :3]) <= box.size / 2 + 1e-9).all()
    vertices, triangles = surface_of(colliders[0])
    found = fit_box([Collider(Shape.MESH, vertices=vertices, triangles=triangles)])
    assert np.allclose(np.sort(found.size), np.sort(colliders[0].size))


def test_meshes_are_written_before_the_elements_that_physx_reads_later(game_file):
    game_file.write_text(GAME_FILE.replace("<NxSceneDesc", '<NxClothMeshDesc id="Flag"/><NxSceneDesc'))
    collision = io_ovmesh.read(game_file)
    collision.actors[0].colliders.reverse()
    io_ovmesh.write(collision, game_file)
    assert re.findall(r"<Nx(\w+)MeshDesc", game_file.read_text()) == ["Convex", "Triangle", "Cloth"]


@pytest.mark.parametrize("is_cooked", [False, True])
def test_the_materials_of_triangles_are_kept_or_reported(tmp_path, is_cooked):
    plain = "<points>0 0 0 1 0 0 0 2 0 0 0 3</points><triangles>0 2 1 0 1 3 1 2 3 2 0 3</triangles>"
    mesh = f"<NxSimpleTriangleMesh>{plain}</NxSimpleTriangleMesh><materialIndices>1 0 0 1</materialIndices>"
    if is_cooked:
        mesh = as_elements(cooked_mesh(0x0B)[:-20] + np.array([1, 0, 0, 1], "<u2").tobytes())
    (tmp_path / "a.xml").write_text(GAME_FILE.replace(as_elements(cooked_mesh()), mesh))
    io_ovmesh.write(collision := io_ovmesh.read(tmp_path / "a.xml"), tmp_path / "b.xml")
    assert re.findall(r"materialIndices.([\d ]+)", (tmp_path / "b.xml").read_text()) == ["1 0 0 1"]
    collision.actors[0].colliders[2].triangles = TRIANGLES[:3]
    io_ovmesh.write(collision, tmp_path / "b.xml", report=(report := Report()))
    assert "materialIndices" not in (tmp_path / "b.xml").read_text()
    assert "have other triangles now" in "".join(report.lines())


def test_converting_a_folder_mirrors_its_collision_files_and_no_other_xml(game_file):
    (game_file.parent / "settings.xml").write_text("<settings/>")
    io_ovmesh.write(triangle_mesh(), game_file.with_suffix(".mesh"))
    assert main(["convert", str(game_file.parent), str(out := game_file.parent / "out")]) == 0
    assert sorted(path.name for path in out.glob("[!.]*")) == ["hut.mesh", "hut.xml"]
    assert (out / "hut.xml").read_bytes() == game_file.read_bytes()


def triangle_mesh():
    return Mesh([Submesh("A", TRIANGLES.ravel().astype("u2"), Geometry([Element(Semantic.POSITION, POINTS)]))])
