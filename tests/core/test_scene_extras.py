"""What the model has no place for survives reading and writing a `.scene`."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree

import io_ovmesh
from support.dotscene import SCENE, lost_kinds, marked_values
from support.samples import read, write


def rewrite(folder, text):
    (folder / "a.scene").write_text(text)
    write(read(folder / "a.scene"), folder / "b.scene")
    return etree.parse(folder / "b.scene").getroot()


def test_unknown_attributes_and_children_come_back_in_their_places(tmp_path):
    root = rewrite(tmp_path, SCENE)
    assert marked_values(tmp_path / "b.scene") == marked_values(tmp_path / "a.scene")
    assert root.get("formatVersion") == "1.1"
    assert [dict(part.attrib) for part in root.iter("subentity")] == [
        {"index": "0", "materialName": "Red", "queue": "x-subentity"}
    ]


def test_a_second_rewrite_changes_nothing(tmp_path):
    rewrite(tmp_path, SCENE)
    write(read(tmp_path / "b.scene"), tmp_path / "c.scene")
    assert (tmp_path / "c.scene").read_text() == (tmp_path / "b.scene").read_text()


@given(st.lists(st.tuples(st.integers(0, 999), st.sampled_from(["", "extra", "fog", "item"])), max_size=8))
def test_anything_added_anywhere_comes_back(tmp_path_factory, additions):
    folder, root = tmp_path_factory.mktemp("scene"), etree.fromstring(SCENE)
    for number, (place, tag) in enumerate(additions):
        elements = list(root.iter())
        element = elements[place % len(elements)]
        (etree.SubElement(element, tag) if tag else element).set(f"added{number}", f"x-<{number}&")
    rewrite(folder, etree.tostring(root, encoding="unicode"))
    assert marked_values(folder / "b.scene") == marked_values(folder / "a.scene")


@pytest.mark.parametrize(
    ("content", "path"),
    [
        ('<entity meshFile="a.mesh"/>', "//entity"),
        ("<environment><light/></environment>", "//light"),
        ('<user_data name="a" value="1" unit="m"/>', "/scene/userData/property[@name='a'][@unit='m']"),
        ('<nodes><node><quaternion w="1" unit="m"/></node></nodes>', "//node/rotation[@qw='1'][@unit='m']"),
        ('<nodes xmlns:a="urn:a" a:b="c"/>', "/scene/nodes/@*[namespace-uri()='urn:a']"),
        ("<nodes><node>words</node></nodes>", "//node[text()='words']"),
        ('<userData>words<property name="a"/></userData>', "//userData[normalize-space()='words']/property"),
    ],
)
def test_rarer_forms_are_written_once(tmp_path, content, path):
    assert len(rewrite(tmp_path, f"<scene>{content}</scene>").xpath(path)) == 1


def test_a_deleted_property_takes_its_extras_with_it(tmp_path):
    (tmp_path / "a.scene").write_text(SCENE)
    scene = read(tmp_path / "a.scene")
    scene.nodes[1].user_data.clear()
    write(scene, tmp_path / "b.scene")
    assert [element.tag for element in etree.parse(tmp_path / "b.scene").find(".//*[@name='Lamp']/userData")] == [
        "script"
    ]


def test_an_attribute_that_xml_cannot_hold_is_refused(tmp_path):
    (tmp_path / "a.scene").write_text("<scene/>")
    scene = read(tmp_path / "a.scene")
    scene.attributes["two words"] = ""
    with pytest.raises(io_ovmesh.OvmeshError, match="two words"):
        write(scene, tmp_path / "b.scene")


def test_real_scenes_lose_no_kind_of_element_or_attribute(corpus, tmp_path):
    paths = sorted(corpus.rglob("*.scene"))
    assert paths
    for path in paths:
        write(read(path), tmp_path / "a.scene")
        assert lost_kinds(path, tmp_path / "a.scene") == set(), path
