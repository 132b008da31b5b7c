"""DDS, the size cap, and one file for identical images."""

import struct

import bpy
import numpy as np
import pytest

from harness.unshaded import draw_in_ogre, read_pictures
from io_ovmesh.textures import dds
from io_ovmesh.textures.pixels import encode_pixels
from support.material_nodes import export, feed, import_mesh, levels_of, load, new_material, shader_of, squares
from support.materials import contents, defined_in, png, put, quads, script
from support.objects import exported, imported

compresses = pytest.mark.skipif(not dds.can_compress(), reason="etcpak is not installed")


def header(path):
    """Height, width, mipmaps and FourCC."""
    return struct.unpack_from("<12x2I8xI52x4s", path.read_bytes())


def ramp(height, width, alpha=False):
    down, across = np.mgrid[0 : 1 : height * 1j, 0 : 1 : width * 1j]
    return encode_pixels(np.dstack([across, down, 1 - across, *([down] if alpha else [])]))


def textured(folder):
    """A solid square with a normal map, and one that fades."""
    solid = new_material(
        "Solid",
        Base_Color=load(put(folder / "c.png", ramp(60, 130))),
        Normal=load(put(folder / "n.png", png(150, 110, 250))),
    )
    fading = new_material("Fading", Base_Color=load(put(folder / "f.png", ramp(64, 64, alpha=True))))
    feed(fading, "Alpha", shader_of(fading).inputs["Base Color"].links[0].from_node.outputs["Alpha"])
    return squares(solid, fading)


@compresses
@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"texture_format": "DDS"}, {"c": b"DXT1", "n": b"DXT1", "f": b"DXT5"}),
        ({"texture_format": "DDS", "target": "OGRE_NEXT"}, {"c": b"DXT1", "n": b"ATI2", "f": b"DXT5"}),
        ({"target": "KENSHI"}, {"c": b"DXT5", "f": b"DXT5"}),
        ({"target": "TORCHLIGHT"}, {"c": b"DXT1", "f": b"DXT5"}),
        ({"target": "KENSHI", "texture_format": "KEEP"}, {}),
        ({}, {}),
    ],
)
def test_which_textures_become_dds(tmp_path, options, expected):
    export(textured(tmp_path), tmp_path / "out/a.mesh", **options)
    paths = {texture.path for one in defined_in(tmp_path / "out").values() for texture in one.textures().values()}
    assert {path.stem: header(path)[3] for path in paths if path.suffix == ".dds"} == expected
    paths |= {tmp_path / "out/n.dds"} if options == {"target": "KENSHI"} else set()  # For the game's editor.
    assert paths == {*(tmp_path / "out").glob("*.dds" if expected else "*.png")}
    if expected:
        assert header(tmp_path / "out/c.dds")[:3] == (64, 128, 8)
        assert np.abs(levels_of(tmp_path / "out/f.dds") - levels_of(tmp_path / "f.png")).mean() < 3


@pytest.mark.slow
@pytest.mark.parametrize("compressed", [pytest.param(True, marks=compresses), False])
def test_ogre_draws_dds_as_it_draws_png(judge, tmp_path, monkeypatch, compressed):
    monkeypatch.setattr(dds, "can_compress", lambda: compressed)
    obj = textured(tmp_path)
    paths = [tmp_path / name / "a.mesh" for name in ("KEEP", "DDS")]
    reports = [export(obj, path, texture_format=path.parent.name, materials="FIXED_FUNCTION") for path in paths]
    assert ("uncompressed" in reports[1]) != compressed
    draw_in_ogre(judge, {path: path.parent / "pictures" for path in paths}, tmp_path)
    from_png, from_dds = (read_pictures(path.parent / "pictures") for path in paths)
    assert "Error" not in from_dds.log
    assert from_png.diffuse.std() > 0.05
    assert np.abs(from_png.diffuse - from_dds.diffuse).max() < 8 / 255


@pytest.mark.slow
@compresses
def test_ogre_draws_the_mipmaps(judge, tmp_path):
    """From afar, black and white pixels are the grey of half the light."""
    checks = encode_pixels(np.indices((1024, 1024)).sum(axis=0) % 2)
    glow = {"Base_Color": (0, 0, 0, 1), "Specular_IOR_Level": 0, "Emission_Strength": 1}
    material = new_material("M", Emission_Color=load(put(tmp_path / "c.png", checks)), **glow)
    export(squares(material), tmp_path / "out/a.mesh", texture_format="DDS")
    judge.render(tmp_path / "out/a.mesh", tmp_path / "a.png")
    assert levels_of(tmp_path / "a.png")[320, 320, :3] == pytest.approx([188] * 3, abs=5)


def test_the_cap_scales_only_what_is_larger(tmp_path):
    obj = textured(tmp_path)
    export(obj, tmp_path / "png/a.mesh", max_texture_size=65)
    assert levels_of(tmp_path / "png/c.png").shape[:2] == (30, 65)
    assert contents(tmp_path / "png")["f.png"] == contents(tmp_path)["f.png"]
    export(obj, tmp_path / "dds/a.mesh", max_texture_size=63, texture_format="DDS")
    assert [header(tmp_path / f"dds/{name}.dds")[:2] for name in "cf"] == [(32, 32), (32, 32)]
    assert tuple(bpy.data.images["c.png"].size) == (130, 60)


def test_the_cap_never_replaces_the_image_itself(tmp_path):
    export(textured(tmp_path), tmp_path / "a.mesh", max_texture_size=16)
    assert contents(tmp_path)["c.png"] == ramp(60, 130)
    assert levels_of(defined_in(tmp_path)["Solid"].base_texture.path).shape[1] == 16


def test_imported_textures_change_only_on_request_or_for_another_game(tmp_path):
    sky = "texture_unit\n{\ncubic_texture sky.png separateUV\n}"
    put(tmp_path / "game/a.material", script("M", sky, unit="texture a.png") + script("N", unit="texture bad.png"))
    for name in ("a", *(f"sky_{side}" for side in ("fr", "bk", "lf", "rt", "up", "dn"))):
        put(tmp_path / f"game/{name}.png", ramp(16, 16))
    put(tmp_path / "game/bad.png", "no image")
    obj = import_mesh(quads(tmp_path / "game/a.mesh", "M", "N"))
    before = contents(tmp_path / "game")
    export(obj, tmp_path / "game/a.mesh", target="KENSHI")
    assert contents(tmp_path / "game").keys() == before.keys()
    assert "bad.png" in export(obj, tmp_path / "x/y/z/a.mesh", target="KENSHI")
    assert contents(tmp_path / "x/y/z").keys() == before.keys() - {"a.png"} | {"a.dds"}
    assert defined_in(tmp_path / "x")["M"].base_texture.name == "a.dds"


def test_a_dds_file_is_copied_unless_it_is_too_large(tmp_path):
    content = dds.encode_dds([np.full((32, 32, 4), 0.5)], "NONE")
    obj = squares(new_material("M", Base_Color=load(put(tmp_path / "a.dds", content))))
    export(obj, tmp_path / "same/a.mesh", texture_format="DDS", max_texture_size=32)
    export(obj, tmp_path / "small/a.mesh", max_texture_size=8)
    assert (contents(tmp_path / "same")["a.dds"], header(tmp_path / "small/a.dds")[:3]) == (content, (8, 8, 4))


def seven_copies(folder):
    images = [load(put(folder / f"atlas{number}.png", ramp(32, 32))) for number in range(7)]
    images[3].pack()
    return squares(*(new_material(f"M{number}", Base_Color=image) for number, image in enumerate(images)))


@pytest.mark.parametrize("kind", ["KEEP", "DDS"])
def test_identical_images_are_one_file_until_they_differ(tmp_path, kind):
    obj = seven_copies(tmp_path / "art")

    def exported():
        export(obj, tmp_path / "x/y/a.mesh", texture_format=kind)
        return [one.base_texture.path for one in defined_in(tmp_path / "x").values()]

    assert len({*exported()}) == 1
    assert len(contents(tmp_path / "x/y")) == 3
    put(tmp_path / "art/atlas0.png", png(255, 255, 255))
    changed, *others = exported()
    assert (len({*others}), levels_of(changed).min(), levels_of(others[0]).shape[:2]) == (1, 255, (32, 32))


def test_imported_twins_keep_their_names(tmp_path):
    put(tmp_path / "in/a.material", script("M", unit="texture a.png") + script("N", unit="texture b.png"))
    for name in "ab":
        put(tmp_path / f"in/{name}.png", png(9))
    export(import_mesh(quads(tmp_path / "in/a.mesh", "M", "N")), tmp_path / "out/a.mesh")
    assert contents(tmp_path / "out").keys() == contents(tmp_path / "in").keys()


@pytest.mark.parametrize(("cap", "side"), [(0, 32), (8, 8)])
def test_overload_gets_one_file_within_the_cap(tmp_path, cap, side):
    obj = seven_copies(tmp_path / "art")
    roughness = load(put(tmp_path / "art/rough.png", png(10, 200, 30, size=32)))
    roughness.colorspace_settings.name = "Non-Color"
    feed(obj.data.materials[0], "Roughness", roughness)
    bpy.ops.export_scene.overload(filepath=str(tmp_path / "Game/a.ovscene"), max_texture_size=cap)
    assert [levels_of(path).shape[:2] for path in (tmp_path / "Game").rglob("*.png")] == [(side, side)] * 2


def test_a_target_leaves_the_textures_of_a_material_whose_base_is_missing(tmp_path):
    put(
        tmp_path / "mod/a.material",
        'import * from "game.material"\nmaterial M : Base\n{\nset_texture_alias D t.png\n}\n',
    )
    put(tmp_path / "mod/t.png", png(9))
    imported(quads(tmp_path / "mod/a.mesh", "M"))
    exported(tmp_path / "out/a.mesh", target="KENSHI")
    assert contents(tmp_path / "out")["t.png"] == png(9)
