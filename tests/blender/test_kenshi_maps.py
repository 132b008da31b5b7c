"""The textures that Kenshi's editor asks for."""

import pytest

from support.folders import rigged
from support.material_nodes import export, feed, levels_of, load, new_material, squares
from support.materials import contents, png, put


@pytest.fixture
def model(tmp_path):
    pytest.importorskip("etcpak")
    normal = load(put(tmp_path / "bumps.png", png(180, 90, 238)))
    normal.colorspace_settings.name = "Non-Color"
    colour = load(put(tmp_path / "steel.png", png(200, 100, 50)))
    return squares(new_material("M", Base_Color=colour, Normal=normal, Roughness=0.25, Metallic=1))


def texel(path):
    assert path.read_bytes()[84:88] == b"DXT5"
    return pytest.approx(levels_of(path)[1, 1].tolist(), abs=7)


@pytest.mark.parametrize(
    ("kind", "normal", "metal"),
    [
        ("AUTO", [180, 165, 238, 255], {"steel_metal.dds": [255, 255, 255, 255]}),
        ("skinned", [180, 90, 238, 255], {"steel_colormap.dds": [0, 0, 255, 255]}),
        ("BODY", [165, 165, 165, 180], {}),
    ],
)
def test_each_shader_gets_its_layout(tmp_path, model, kind, normal, metal):
    if kind == "skinned":
        rigged(model, 1)
    report = export(model, tmp_path / "out/a.mesh", target="KENSHI", kenshi_maps=kind.replace("skinned", "AUTO"))
    assert "cannot hold" not in report
    written = {path.name: texel(path) for path in (tmp_path / "out").glob("*.dds")}
    assert written == {"steel.dds": [200, 100, 50, 191], "bumps.dds": normal, **metal}


def test_opacity_goes_into_the_normal_map_and_another_export_replaces_it(tmp_path, model):
    export(model, tmp_path / "out/a.mesh", target="KENSHI")
    before = contents(tmp_path / "out")
    feed(model.data.materials[0], "Alpha", 0.2)
    export(model, tmp_path / "out/a.mesh", target="KENSHI")
    assert contents(tmp_path / "out").keys() == before.keys()
    assert texel(tmp_path / "out/bumps.dds") == [180, 165, 238, 51]
    assert texel(tmp_path / "out/steel.dds") == [200, 100, 50, 191]
