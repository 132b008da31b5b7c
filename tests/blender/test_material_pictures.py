"""The real Ogre draws what is exported."""

import numpy as np
import pytest

from io_ovmesh.textures.pixels import encode_pixels
from support.material_nodes import add_node, export, feed, import_mesh, levels_of, load, new_material, squares
from support.materials import png, put

pytestmark = pytest.mark.slow


def render(judge, mesh, picture):
    log = judge.render(mesh, picture)
    assert "ScriptCompiler" not in log
    assert "Cannot locate" not in log or "studio_garden" in log
    return levels_of(picture)[..., :3]


def across(picture, count):
    """The colour in the middle of each square."""
    row = picture[len(picture) // 2]
    drawn = row[np.any(row != picture[0, 0], axis=1)]
    return [part[len(part) // 2] for part in np.array_split(drawn, count)]


@pytest.mark.parametrize(
    "name",
    [
        "ogre-sinbad/Sinbad",
        "ogre/ninja",
        "ogre/robot",
        "ogre/ogrehead",
        "ogre-damagedhelmet-NONCOMMERCIAL/DamagedHelmet",
    ],
)
def test_real_models_render_alike_after_a_round_trip(corpus, judge, tmp_path, name):
    source = corpus / f"{name}.mesh"
    export(import_mesh(source), tmp_path / "out" / source.name)
    judge.render(source, tmp_path / "before.png")
    before = levels_of(tmp_path / "before.png")[..., :3]
    after = render(judge, tmp_path / "out" / source.name, tmp_path / "after.png")
    assert len(np.unique(before.reshape(-1, 3), axis=0)) > 500
    assert np.abs(before - after).mean() < 0.02


def test_a_normal_map_is_lit_from_the_right_side_on_mirrored_uvs(judge, tmp_path):
    """The light is to the right. Normals that lean to +U face it, unless U is mirrored."""
    plus, minus = (
        new_material(str(red), Normal=load(put(tmp_path / f"{red}.png", png(red, 128, 218)))) for red in (218, 37)
    )
    export(squares(plus, plus, minus, minus, mirrored=[1, 3]), tmp_path / "out/a.mesh")
    towards, away, also_away, also_towards = (
        c[0] for c in across(render(judge, tmp_path / "out/a.mesh", tmp_path / "a.png"), 4)
    )
    assert min(towards, also_towards) > max(away, also_away) + 15
    assert (towards, away) == pytest.approx((also_towards, also_away), abs=6)


@pytest.mark.parametrize("kind", ["RTSS", "FIXED_FUNCTION"])
def test_odd_names_emission_and_mapping(judge, tmp_path, kind):
    black = {"Base_Color": (0, 0, 0, 1), "Roughness": 1, "Emission_Strength": 1}
    glowing = new_material('a b:{"c"} //', Emission_Color=(0.5, 0, 0, 1), **black)
    mapped = new_material("$x", Specular_IOR_Level=0, **black)
    quarters = encode_pixels(np.array([[[1, 0, 0], [0, 1, 0]], [[0, 0, 1], [1, 1, 0]]]).repeat(8, 0).repeat(8, 1))
    # The middle of the square lands on (0.75, 0.75), which is green.
    inputs = {"Vector": add_node(mapped, "UVMap").outputs[0], "Scale": (0.1, 0.1, 1), "Rotation": (0, 0, np.pi / 2)}
    mapping = add_node(mapped, "Mapping", inputs | {"Location": (0.8, 0.7, 0)})
    image = add_node(
        mapped, "TexImage", {"Vector": mapping.outputs[0]}, image=load(put(tmp_path / "my {1}.png", quarters))
    )
    feed(mapped, "Emission Color", image.outputs[0])
    export(squares(glowing, mapped), tmp_path / "out/a.mesh", materials=kind)
    red, green = across(render(judge, tmp_path / "out/a.mesh", tmp_path / "a.png"), 2)
    assert red[0] == pytest.approx(188, abs=4)
    assert green.tolist() == [0, 255, 0]


@pytest.mark.parametrize("kind", ["RTSS", "FIXED_FUNCTION"])
def test_a_tint_over_white_vertex_colours_is_that_colour(judge, tmp_path, kind):
    tint = (0.5, 0.1, 0.02, 1)
    plain, tinted = (new_material(name, Base_Color=tint, Roughness=1) for name in "ab")
    inputs = {0: 1, 1: add_node(tinted, "VertexColor").outputs[0], 2: tint}
    feed(tinted, "Base Color", add_node(tinted, "MixRGB", inputs, blend_type="MULTIPLY").outputs[0])
    obj = squares(plain, tinted)
    obj.data.color_attributes.new("Color", "BYTE_COLOR", "POINT").data.foreach_set("color", [1.0] * 32)
    assert export(obj, tmp_path / "out/a.mesh", materials=kind) == ""
    expected, shown = across(render(judge, tmp_path / "out/a.mesh", tmp_path / "a.png"), 2)
    # Fixed-function light is clipped to white before it is tinted.
    assert shown / shown[0] == pytest.approx(expected / expected[0], abs=0.03)


@pytest.mark.parametrize("kind", ["RTSS", "FIXED_FUNCTION"])
def test_a_bake_on_a_made_uv_set_is_drawn_where_it_belongs(judge, tmp_path, kind):
    """Both squares have the same UVs, and a checker in space gives each its own colour."""
    material = new_material("M", Base_Color=(0, 0, 0, 1), Specular_IOR_Level=0, Emission_Strength=1)
    place = add_node(material, "TexCoord").outputs["Object"]
    inside = add_node(material, "Mapping", {"Vector": place, "Location": (0, 0.5, 0)}).outputs[0]
    inputs = {"Vector": inside, "Color1": (0, 0, 1, 1), "Color2": (1, 0, 0, 1), "Scale": 1}
    feed(material, "Emission Color", add_node(material, "TexChecker", inputs).outputs[0])
    obj = squares(material, material)
    assert export(obj, tmp_path / "out/a.mesh", materials=kind, bake_size=64) == ""
    shown = across(render(judge, tmp_path / "out/a.mesh", tmp_path / "a.png"), 2)
    assert [colour.tolist() for colour in shown] == [[255, 0, 0], [0, 0, 255]]
