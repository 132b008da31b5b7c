"""What Blender does not show of a `.scene` goes out again, and stays true."""

import bpy
import pytest
from lxml import etree

from support import samples
from support.dotscene import SCENE, lost_kinds, marked_values
from support.objects import imported, last_report
from support.scenes import in_ogre

SECOND = """<scene formatVersion="1.0" author="other" level="2"><nodes><node name="Other"/></nodes>
  <externals><item name="Exit"/></externals><environment><fog mode="linear"/><skyBox material="Sky"/></environment>
</scene>"""


@pytest.fixture
def load(tmp_path):
    samples.write(samples.quad(), tmp_path / "box.mesh")

    def import_text(text=SCENE):
        (tmp_path / "a.scene").write_text(text)
        imported(tmp_path / "a.scene")

    return import_text


@pytest.fixture
def output(tmp_path):
    return tmp_path / "out" / "a.scene"


def export(path, **options):
    assert bpy.ops.export_scene.ogre(filepath=str(path), scope="VISIBLE", **options) == {"FINISHED"}
    return etree.parse(path).getroot()


def duplicate(name, new_name):
    copy = bpy.data.objects[name].copy()
    copy.name = new_name
    bpy.context.scene.collection.objects.link(copy)


def test_everything_comes_back_after_saving(load, tmp_path, output):
    load()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "a.blend"), load_ui=False)
    root = export(output)
    assert marked_values(output) == marked_values(tmp_path / "a.scene")
    assert root.xpath("//camera/@name | //light/@name") == ["Lens", "Bulb"]
    assert root.xpath("//keyframe[event]/@time") == ["0.51"]
    node_and_key = root.xpath("//node[@name='Eye']/position/@x | //keyframe[event]/position/@x")
    assert sum(map(float, node_and_key)) == pytest.approx(0.51, abs=1e-4)


def test_entities_of_one_node_keep_their_own_user_data(load, output):
    entities = "".join(f'<entity name="{n}" meshFile="box.mesh"><userData>{n}</userData></entity>' for n in "AB")
    load(f'<scene><nodes><node name="N"><userData>N</userData>{entities}</node></nodes></scene>')
    found = {data.getparent().get("name"): data.text for data in export(output).iter("userData")}
    assert found == {"N": "N", "A": "A", "B": "B"}


def test_a_second_scene_adds_to_the_first(load, output):
    load()
    load(SECOND)
    assert "were left out: <fog>" in last_report()
    root = export(output)
    assert (root.get("author"), root.get("level")) == ("x-author", "2")
    assert root.xpath("externals[1]/item/@name") == ["Spawn", "Exit"]
    assert root.xpath("environment/fog/@mode") == ["exp"]
    assert root.xpath("environment/skyBox/@material") == ["Sky"]
    assert root.xpath("environment/colourAmbient/@g") == ["0.5"]


def test_importing_an_export_again_doubles_nothing_of_the_scene(load, tmp_path, output):
    def outside_nodes(path):
        return [mark for mark in marked_values(path) if not mark[2]]

    load()
    export(output)
    imported(output)
    assert "its own stay" not in last_report()
    export(output)
    assert outside_nodes(output) == outside_nodes(tmp_path / "a.scene")


def test_a_copy_repeats_no_id_or_name(load, output):
    load()
    duplicate("Box", "A copy")
    root = export(output)
    assert root.xpath("//node[@name='Box']//@id") == ["1", "2", "7"]
    assert root.xpath("//node[@name='A copy']//@id") == []
    assert root.xpath("//particleSystem/@name") == ["Smoke_2", "Smoke"]


def test_ids_that_the_file_repeats_stay(load, output):
    load('<scene><nodes><node name="A" id="0"/><node name="B" id="0"/></nodes></scene>')
    assert export(output).xpath("//@id") == ["0", "0"]


@pytest.mark.parametrize(
    ("options", "stated"),
    [
        ({}, ("y", "100", "centimeters")),
        ({"axes": "Z_UP"}, ("z", "100", "centimeters")),
        ({"unit_size": 100}, ("y", "1", None)),
    ],
)
def test_the_stated_axis_and_unit_follow_the_export(load, output, options, stated):
    load()
    root = export(output, **options)
    assert (root.get("upAxis"), root.get("unitsPerMeter"), root.get("unitType")) == stated
    assert ("not converted to the new axes" in last_report()) == bool(options)


def test_ogre_loads_a_scene_with_extras_and_copies(load, output, judge):
    # The judge has no particle templates.
    load(SCENE.replace("particleSystem", "billboardSet"))
    duplicate("Box", "Copy")
    duplicate("Eye", "Eye2")
    export(output)
    nodes, complaints = in_ogre(judge, output)
    assert complaints == []
    assert sorted(nodes) == ["Box", "Copy", "Eye", "Eye2", "Lamp"]
    assert nodes["Copy"]["mesh"] == nodes["Box"]["mesh"]


def test_real_scenes_lose_no_kind_of_element_or_attribute(corpus, tmp_path):
    paths = sorted(corpus.rglob("*.scene"))
    assert paths
    for path in paths:
        bpy.ops.wm.read_homefile(use_empty=True)
        imported(path)
        export(output := tmp_path / path.stem / path.name)
        assert lost_kinds(path, output) == set(), path
