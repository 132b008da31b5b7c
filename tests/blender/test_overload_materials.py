import bpy
import numpy as np
import pytest

from io_ovmesh.blender.common.images import ImageLoader, decode_texture
from io_ovmesh.blender.common.material_reader import MaterialReader
from io_ovmesh.blender.importer.material.nodes import build_material
from io_ovmesh.formats.overload.ini_files import meta_path, read_ini
from io_ovmesh.formats.overload.material_file import read_ovmat
from io_ovmesh.model.material import Material, Texture
from io_ovmesh.model.report import Report
from io_ovmesh.textures.pixels import encode_pixels
from support.objects import last_report
from support.overload import asset, export, level_in, load, material
from support.scenes import add, start_again, wedge

PIXEL = (0.2, 0.4, 0.8, 0.6)


def texture(folder, name, **details):
    (folder / name).write_bytes(encode_pixels(np.tile(PIXEL, (2, 2, 1))))
    return Texture(name, folder / name, **details)


def exported(folder, **values):
    """The scene, and the file of a material with these values."""
    made = bpy.data.materials.new("Paint")
    build_material(made, Material("Paint", **values), ImageLoader())
    add("Thing", wedge()).data.materials.append(made)
    scene = export(level_in(folder))
    return scene, read_ovmat(asset(scene, scene.entities()[0].materials[0]))


def pixel(scene, file, uniform):
    return tuple(decode_texture(Texture("map.png", asset(scene, file.uniforms[uniform])))[0, 0])


def test_values_are_in_the_shaders_colour_spaces(tmp_path):
    _, file = exported(
        tmp_path,
        base_colour=(0.5, 0.2, 1),
        metallic=0.25,
        roughness=0.75,
        emission=(4, 2, 0),
        alpha=0.5,
        alpha_mode="BLEND",
        two_sided=True,
    )
    assert file.uniforms["u_Albedo"] == pytest.approx((0.5 ** (1 / 2.2), 0.2 ** (1 / 2.2), 1, 0.5))
    assert [file.uniforms[name] for name in ("u_Metallic", "u_Roughness", "u_EmissiveIntensity")] == [
        "0.25",
        "0.75",
        "4",
    ]
    assert file.uniforms["u_EmissiveColor"] == (1, 0.5, 0)
    assert (file.settings["blendable"], file.settings["backface_culling"], file.features) == ("true", "false", set())


def test_maps_get_the_form_that_the_shader_reads(tmp_path):
    scene, file = exported(
        tmp_path, base_texture=texture(tmp_path, "colour.png"), metallic=1,
        metallic_texture=texture(tmp_path, "orm.png", channel="B"), roughness=1,
        roughness_texture=texture(tmp_path, "orm.png", channel="G"), emission=(1, 1, 1),
        emission_texture=texture(tmp_path, "glow.png"), normal_texture=texture(tmp_path, "bumps.png", wrap="clamp"),
    )  # fmt: skip
    assert (pixel(scene, file, "u_MetallicMap")[0], pixel(scene, file, "u_RoughnessMap")[0]) == pytest.approx(
        (0.8, 0.4)
    )
    assert pixel(scene, file, "u_AlbedoMap") == pytest.approx((0.2, 0.4, 0.8, 1))
    assert pixel(scene, file, "u_EmissiveMap")[:3] == pytest.approx((0.0331, 0.1329, 0.6038), abs=0.003)
    normals = asset(scene, file.uniforms["u_NormalMap"])
    assert (normals.read_bytes(), file.features) == ((tmp_path / "bumps.png").read_bytes(), {"NORMAL_MAPPING"})
    assert read_ini(meta_path(normals)) == {"HORIZONTAL_WRAP": "1", "VERTICAL_WRAP": "1"}


@pytest.mark.parametrize("mask", ["colour.png", "mask.png"])
def test_cut_outs_take_their_alpha_once(tmp_path, mask):
    scene, file = exported(
        tmp_path, base_texture=texture(tmp_path, "colour.png"), alpha_texture=texture(tmp_path, mask, channel="A"),
        alpha_mode="CLIP", alpha_threshold=0.25,
    )  # fmt: skip
    masked = 1 if file.uniforms["u_MaskMap"] == "?" else pixel(scene, file, "u_MaskMap")[0]
    assert pixel(scene, file, "u_AlbedoMap")[3] * masked == pytest.approx(0.6)
    assert (file.uniforms["u_AlphaClippingThreshold"], file.settings["blendable"]) == ("0.25", "false")


def test_normal_strength_is_baked(tmp_path):
    scene, file = exported(tmp_path, normal_texture=texture(tmp_path, "bumps.png"), normal_strength=0.5)
    expected = np.array([-0.3, -0.1, 0.8])
    assert pixel(scene, file, "u_NormalMap")[:3] == pytest.approx(
        expected / np.linalg.norm(expected) / 2 + 0.5, abs=0.003
    )


def test_a_missing_texture_is_reported(tmp_path):
    _, file = exported(tmp_path, base_texture=Texture("lost.png"))
    assert (file.uniforms["u_AlbedoMap"], "lost.png" in last_report()) == ("?", True)


def test_a_material_survives_export_and_import(tmp_path):
    values = {"base_colour": (0.5, 0.25, 1), "metallic": 0.25, "roughness": 0.75, "emission": (4, 2, 0), "alpha": 0.5}
    scene, _ = exported(
        tmp_path, **values, alpha_mode="BLEND", emission_texture=texture(tmp_path, "glow.png", scale=(2, 3)),
        normal_texture=texture(tmp_path, "bumps.png", wrap="mirror", scale=(2, 3)),
    )  # fmt: skip
    start_again()
    again = MaterialReader().read(load(scene.path)["Thing"].active_material, Report())
    for name, value in values.items():
        assert getattr(again, name) == pytest.approx(value, abs=1e-5)
    assert (again.alpha_mode, again.normal_texture.wrap, again.normal_texture.scale) == ("BLEND", "mirror", (2, 3))
    assert tuple(decode_texture(again.emission_texture)[0, 0, :3]) == pytest.approx(PIXEL[:3], abs=0.01)


def test_edits_in_overload_and_in_blender_are_merged(tmp_path):
    paint = material("Paint", Roughness=0.25)
    add("Thing", wedge()).data.materials.append(paint)
    scene = export(level_in(tmp_path))
    file = read_ovmat(path := asset(scene, scene.entities()[0].materials[0]))
    file.uniforms |= {"u_Metallic": "0.9", "u_HeightScale": "0.2"}
    file.features.add("PARALLAX_MAPPING")
    path.write_bytes(file.to_bytes())
    paint.node_tree.nodes["Principled BSDF"].inputs["Roughness"].default_value = 0.75
    export(scene.path)
    file = read_ovmat(path)
    assert [file.uniforms[name] for name in ("u_Metallic", "u_HeightScale", "u_Roughness")] == ["0.9", "0.2", "0.75"]
    assert file.features == {"PARALLAX_MAPPING"}


def test_glossiness_is_imported_as_roughness(tmp_path):
    scene, file = exported(tmp_path)
    file.uniforms |= {"u_GlossinessMap": texture(scene.path.parent, "gloss.png").name, "u_Glossiness": "0.5"}
    file.features.add("SPECULAR_WORKFLOW")
    asset(scene, scene.entities()[0].materials[0]).write_bytes(file.to_bytes())
    start_again()
    again = MaterialReader().read(load(scene.path)["Thing"].active_material, Report())
    assert again.roughness * decode_texture(again.roughness_texture)[0, 0, 0] == pytest.approx(0.9, abs=0.003)
    assert again.metallic == 0
