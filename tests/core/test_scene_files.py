import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import io_ovmesh
from io_ovmesh.cli.host import Host
from io_ovmesh.cli.main import main
from io_ovmesh.geometry import quaternions
from io_ovmesh.geometry.bones import Transforms
from io_ovmesh.geometry.placement import compose, place_nodes, world_matrices
from io_ovmesh.model.scene import Camera, Engine, Entity, Light, Node, Scene
from support.scenes import in_ogre

texts = st.text(
    st.characters(exclude_categories=["Cs", "Cc", "Cn"]) | st.sampled_from("<>&\"'"), min_size=1, max_size=8
)
values = st.booleans() | st.integers(-(2**31), 2**31 - 1) | st.floats(allow_nan=False) | texts
seeds = st.integers(0, 2**32 - 1)


def random_scene(seed, engine, count=8):
    random = np.random.default_rng(seed)
    rotations = quaternions.normalise(random.normal(size=(count, 4)))
    scales = random.uniform(0.5, 2, (count, 3)) * random.choice([1, 1, -1], (count, 3))
    parents = [int(random.integers(n)) if n and random.random() < 0.8 else None for n in range(count)]
    return Scene(
        [Node(f"n{n}", parents[n], random.normal(size=3), rotations[n], scales[n]) for n in range(count)], engine
    )


def worlds_by_name(scene):
    return dict(zip((node.name for node in scene.nodes), world_matrices(scene), strict=True))


def dotscene(folder, nodes, top=""):
    (path := folder / "a.scene").write_text(f'<scene formatVersion="1.1">{top}<nodes>{nodes}</nodes></scene>')
    return path


@pytest.mark.parametrize(("engine", "name"), [(Engine.OGRE, "a.scene"), (Engine.OVERLOAD, "a.ovscene")])
@given(seed=seeds, words=texts, data=st.dictionaries(texts, values, max_size=3))
def test_scenes_survive_writing_and_reading(tmp_path_factory, engine, name, seed, words, data):
    scene, path = random_scene(seed, engine), tmp_path_factory.mktemp("scene") / name
    node = scene.nodes[3]
    node.name, node.user_data = f"x{words}x", data if engine is Engine.OGRE else {}
    node.entities, node.cameras = [Entity(f"x{words}.mesh", materials={0: f"x{words}x"})], [Camera(fov=1.25)]
    node.lights = [Light("spot", intensity=7.0, cone=(0.5, 0.75), attenuation=(1.0, 0.5, 0.25))]
    io_ovmesh.write(scene, path)
    again = io_ovmesh.read(path)
    found = worlds_by_name(again)
    assert all(np.allclose(found[name], matrix, atol=1e-3) for name, matrix in worlds_by_name(scene).items())
    back = next(other for other in again.nodes if other.name == node.name)
    assert (back.user_data, back.entities[0].mesh) == (node.user_data, node.entities[0].mesh)
    assert back.entities[0].materials == node.entities[0].materials
    light = back.lights[0]
    assert (light.intensity, *light.cone, *light.attenuation, back.cameras[0].fov) == pytest.approx(
        (7, 0.5, 0.75, 1, 0.5, 0.25, 1.25)
    )


@pytest.mark.parametrize("engine", Engine)
@given(seed=seeds)
def test_nodes_and_leftovers_give_any_world_matrix(engine, seed):
    scene, random = random_scene(seed, engine), np.random.default_rng(seed)
    wanted = world_matrices(random_scene(seed + 1, Engine.OVERLOAD))
    leftovers = place_nodes(scene, wanted, random.choice([1.0, -1.0], (8, 3)), np.full(8, engine is Engine.OGRE))
    assert np.allclose(world_matrices(scene) @ leftovers, wanted, atol=1e-3 * np.abs(wanted).max())
    assert engine is Engine.OGRE or np.linalg.det(world_matrices(scene)).min() > 0


def test_world_matrices_and_rotation_forms_are_ogres(tmp_path, judge):
    forms = [
        'qw=".8" qx=".6"',
        'axisX="0" axisY="1" axisZ="0" angle="1"',
        'angleX="10" angleY="70" angleZ="-40"',
        'x="0" y=".6" z="0" w=".8"',
    ]
    opened = "".join(
        f'<node name="n{n}"><position x="1" z="2"/><rotation {form}/><scale x="2" y="-1" z="0.5"/>'
        for n, form in enumerate(forms)
    )
    path = dotscene(tmp_path, opened + "</node>" * len(forms))
    nodes, _ = in_ogre(judge, path)
    for name, matrix in worlds_by_name(io_ovmesh.read(path)).items():
        assert np.allclose(matrix, nodes[name]["matrix"], atol=1e-4)


def test_other_exporters_dialects(tmp_path):
    scene = io_ovmesh.read(dotscene(tmp_path, """
        <position x="0" y="1,5" z="0"/>
        <node name="a"><position x="2"/><quaternion x="0" y="1" z="0" w="0"/>
          <user_data name="hp" type="int" value="5"/>
          <entity meshFile="a.mesh"><userData><![CDATA[door]]></userData>
            <subentities><subentity index="1" materialName="M"/></subentities></entity>
          <camera fov="90"><clipping nearPlaneDist="2" farPlaneDist="9"/></camera>
          <animations><animation name="k" length="1">
            <keyframe time="0"><translation x="5"/></keyframe></animation></animations>
        </node>""", '<light type="directional"><normal x="1" y="0" z="0"/></light>'))  # fmt: skip
    top, node, sun = scene.nodes
    assert (top.position[1], node.parent, list(node.rotation), node.user_data) == (1.5, 0, [0, 0, 1, 0], {"hp": 5})
    assert (node.entities[0].materials, node.entities[0].user_data) == ({1: "M"}, {"userData": "door"})
    assert (node.cameras[0].fov, node.cameras[0].near, node.clips[0].track.translations[0, 0]) == (np.pi / 2, 2, 3)
    assert np.allclose(compose(Transforms(sun.position, sun.rotation, sun.scale))[:3, 2], (-1, 0, 0))


def actors(*bodies):
    return f"<root><scene><actors>{''.join(f'<actor>{body}</actor>' for body in bodies)}</actors></scene></root>"


def component(kind, data):
    name = f"class OvCore::ECS::Components::{kind}"
    return f"<components><component><type>{name}</type><data>{data}</data></component></components>"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.scene", "<scene><nodes>" + "<node>" * 220 + "</node>" * 220 + "</nodes></scene>", "nested more than 200"),
        ("a.scene", "<scene><nodes>" + "<node>" * 9000, "line 1"),
        ("a.scene", '<scene><nodes><node>\n<position x="nan"/></node></nodes></scene>', "line 2.*not a finite"),
        ("a.scene", "<scene><nodes><node><entity/></node></nodes></scene>", "lacks its meshFile"),
        ("a.scene", "<mesh/>", "not <scene>"),
        ("a.scene", '<!DOCTYPE scene [<!ENTITY a "b">]><scene/>', "entities"),
        ("a.ovscene", "<root/>", "neither"),
        ("a.ovscene", actors("<id>one</id>"), "not a whole number"),
        ("a.ovscene", actors("<id>1</id><parent>2</parent>", "<id>2</id><parent>1</parent>"), "cycle"),
        ("a.ovscene", actors(component("CTransform", "<scale><x>big</x></scale>")), "not a number"),
    ],
    ids=range(10),
)
def test_bad_scenes_are_refused_clearly(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(io_ovmesh.OvmeshError, match=f"{name}.*{message}"):
        io_ovmesh.read(tmp_path / name)


def test_an_overload_scene_keeps_what_the_model_has_no_place_for(tmp_path):
    body = f"<name>a</name><tag>Player</tag><id>7</id>{component('CAudioSource', '<volume>0.3</volume>')}"
    (tmp_path / "a.ovscene").write_text(actors(body))
    io_ovmesh.write(io_ovmesh.read(tmp_path / "a.ovscene"), tmp_path / "b.ovprefab")
    written = (tmp_path / "b.ovprefab").read_text()
    assert all(part in written for part in ("<prefab>", "<tag>Player</tag>", "<id>7</id>", "<volume>0.3</volume>"))
    with pytest.raises(io_ovmesh.OvmeshError, match="changes engine"):
        io_ovmesh.write(io_ovmesh.read(tmp_path / "a.ovscene"), tmp_path / "c.scene")


def test_check_and_info_of_a_dotscene(tmp_path, capsys):
    path = dotscene(tmp_path, '<node name="a"><entity meshFile="gone.mesh" material="Lost"/></node><node name="a"/>')
    assert main(["check", str(path)], Host()) == 1
    said = capsys.readouterr().out
    assert all(part in said for part in ("mesh 'gone.mesh' is missing", "'Lost'", "2 nodes are named 'a'"))
    assert main(["info", "--json", str(path)], Host()) == 0
    assert '"meshes": [{"name": "gone.mesh", "uses": 1}]' in json.dumps(json.loads(capsys.readouterr().out))


def test_check_follows_an_overload_scene_to_its_textures(tmp_path, capsys):
    (assets := tmp_path / "Assets" / "Paint").mkdir(parents=True)
    uniform = "<uniform><name>u_AlbedoMap</name><value>lost.png</value></uniform>"
    (assets / "red.ovmat").write_text(f"<root><shader>?</shader><uniforms>{uniform}</uniforms></root>")
    materials = {0: "paint\\Red.ovmat", 1: "gone.ovmat", 2: ":Materials\\Default.ovmat"}
    io_ovmesh.write(
        Scene([Node("a", entities=[Entity("a.fbx", materials=materials)])], Engine.OVERLOAD), assets / "a.ovscene"
    )
    assert main(["check", str(assets / "a.ovscene")], Host()) == 1
    assert [line.split("'")[1] for line in capsys.readouterr().out.splitlines()] == ["a.fbx", "gone.ovmat", "lost.png"]


def test_every_scene_of_the_corpus_reads(corpus):
    scenes = [io_ovmesh.read(path) for path in corpus.rglob("*.scene")]
    assert scenes
    assert all(scene.entities() for scene in scenes)
