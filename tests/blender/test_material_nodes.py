"""Between scripts and node trees."""

from dataclasses import replace

import bpy
import pytest

import io_ovmesh
from io_ovmesh.blender.common.images import ImageLoader
from io_ovmesh.blender.common.material_reader import MaterialReader, with_uv_sets
from io_ovmesh.blender.importer.material.nodes import build_material
from io_ovmesh.model.material import Material, Texture
from io_ovmesh.model.report import Report
from support.material_nodes import (
    add_node,
    export,
    feed,
    import_mesh,
    levels_of,
    load,
    new_material,
    shader_of,
    squares,
)
from support.materials import contents, defined_in, names_in, png, put, quads, script


def read(material):
    report = Report()
    return MaterialReader().read(material, report), "\n".join(report.lines())


def test_what_is_built_reads_the_same(tmp_path):
    path = put(tmp_path / "a.png", png(1, 2, 3, 4))
    plain = Texture("a.png", path)
    mapped = replace(plain, uv_set=1, uv_map="UVMap.001", wrap="mirror", nearest=True, scale=(2, 4), rotation=0.5)
    for look in (
        Material(
            "M", (0.5, 0.25, 1), mapped, replace(plain, spherical=True), vertex_colour=True,
            alpha_texture=replace(mapped, channel="A"), alpha_mode="CLIP", alpha_threshold=0.25,
            metallic=0.5, metallic_texture=replace(plain, channel="B"),
            roughness=1, roughness_texture=replace(plain, channel="G"),
            normal_texture=plain, normal_strength=2,
            emission=(2, 1, 0), emission_texture=Texture("gone.png"), two_sided=True,
        ),
        Material("M", (0.5, 0.5, 0), plain, unlit=True, alpha_mode="ADD"),
        Material("M", alpha_texture=replace(plain, channel="R"), alpha_mode="BLEND", blends_with_depth=True),
        Material("M", alpha=0.5, alpha_mode="BLEND", specular=0.25),
    ):  # fmt: skip
        material = bpy.data.materials.new("M")
        build_material(material, look, ImageLoader())
        again, report = read(material)
        assert (replace(with_uv_sets(again, {"UVMap.001": 1}), name="M"), report) == (look, "")
        places = [tuple(node.location) for node in material.node_tree.nodes]
        assert len(set(places)) == len(places)


def test_reading_follows_groups_reroutes_and_muted_nodes(tmp_path):
    material, group = new_material("M"), bpy.data.node_groups.new("G", "ShaderNodeTree")
    for side in ("INPUT", "OUTPUT"):
        group.interface.new_socket("Colour", in_out=side, socket_type="NodeSocketColor")
    start, reroute, end = (group.nodes.new(kind) for kind in ("NodeGroupInput", "NodeReroute", "NodeGroupOutput"))
    group.links.new(start.outputs[0], reroute.inputs[0])
    group.links.new(reroute.outputs[0], end.inputs[0])
    image = add_node(material, "TexImage", image=load(put(tmp_path / "a.png", png(9))))
    muted = add_node(material, "Gamma", {"Color": image.outputs[0]}, mute=True)
    feed(material, "Base Color", add_node(material, "Group", {0: muted.outputs[0]}, node_tree=group).outputs[0])
    look, report = read(material)
    assert (look.base_texture.name, look.base_colour, report) == ("a.png", (1, 1, 1), "")
    muted.mute = False
    look, report = read(material)
    assert look.base_texture.name == "a.png"
    assert "Gamma in M" in report


def test_import_finds_scripts_and_textures_and_decodes_nothing(tmp_path):
    texture = put(tmp_path / "game/Materials/Textures/SKIN.PNG", png(9))
    text = script("M", unit="texture skin.png\ntex_coord_set 1") + script("N", unit="texture gone.dds")
    put(tmp_path / "game/Materials/Scripts/all.material", text)
    obj = import_mesh(quads(tmp_path / "game/Models/a.mesh", "M", "N", "Unknown"))
    first, second, third = (read(material)[0] for material in obj.data.materials)
    assert (first.base_texture.path, first.base_texture.uv_map) == (texture, obj.data.uv_layers[1].name)
    assert (second.base_texture, third.name) == (Texture("gone.dds"), "Unknown")
    report = export(obj, tmp_path / "x/y/z/a.mesh")
    assert "gone.dds" in report
    assert sorted(defined_in(tmp_path / "x")) == ["M", "N"]
    assert names_in(tmp_path / "x/y/z/a.mesh") == ["M", "N", "Unknown"]
    assert not any(image.has_data for image in bpy.data.images)


def test_materials_are_shared_only_if_their_definitions_agree(tmp_path):
    put(tmp_path / "red/m.material", script("M", "diffuse 1 0 0"))
    put(tmp_path / "blue/m.material", script("M", "diffuse 0 0 1"))
    paths = [quads(tmp_path / name, "M") for name in ("red/a.mesh", "red/b.mesh", "blue/a.mesh")]
    red, also_red, blue = (import_mesh(path).data.materials[0] for path in paths)
    assert red == also_red != blue
    export(squares(red, blue), tmp_path / "out/a.mesh")
    defined = defined_in(tmp_path / "out")
    assert [defined[name].base_colour for name in names_in(tmp_path / "out/a.mesh")] == [(1, 0, 0), (0, 0, 1)]


def test_names_in_a_legacy_encoding(tmp_path):
    put(tmp_path / "in/a.material", script("木头", "diffuse 1 0 0").encode("gbk"))
    mesh = quads(tmp_path / "in/a.mesh", "WOOD")
    mesh.write_bytes(mesh.read_bytes().replace(b"WOOD", "木头".encode("gbk")))
    for encoding in ("gbk", "utf-8"):
        export(import_mesh(mesh, name_encoding=encoding), tmp_path / encoding / "a.mesh")
        assert defined_in(tmp_path / encoding)[names_in(mesh)[0]].base_colour == (1, 0, 0)


def test_images_of_every_origin_are_written(tmp_path):
    first, second = (load(put(tmp_path / f"{level}/wood.png", png(level))) for level in (10, 20))
    packed = load(put(tmp_path / "gone.png", png(30)))
    packed.pack()
    (tmp_path / "gone.png").unlink()
    generated = bpy.data.images.new("../../Made", 2, 2)
    generated.pixels = [1, 0, 0, 1] * 2 + [0, 0, 1, 1] * 2
    materials = [new_material(str(n), Base_Color=image) for n, image in enumerate((first, second, packed, generated))]
    export(squares(*materials), tmp_path / "out/a.mesh")
    paths = [material.base_texture.path for material in defined_in(tmp_path / "out").values()]
    assert [path.read_bytes() for path in paths[:3]] == [png(10), png(20), png(30)]
    assert levels_of(paths[3])[:, 0].tolist() == [[0, 0, 255, 255], [255, 0, 0, 255]]
    assert {path.parent for path in paths} == {tmp_path / "out"}


def test_channels_are_packed_and_split_as_the_target_needs(tmp_path):
    image = load(put(tmp_path / "orm.png", png(10, 20, 30)))
    image.colorspace_settings.name = "Non-Color"
    material = new_material("M", Base_Color=load(put(tmp_path / "c.png", png(1, 2, 3, size=8))))
    channels = add_node(material, "SeparateColor", {0: add_node(material, "TexImage", image=image).outputs[0]}).outputs
    for name, channel in (("Alpha", 0), ("Roughness", 1), ("Metallic", 2)):
        feed(material, name, channels[channel])
    obj = squares(material)

    def exported(folder, **options):
        report = export(obj, tmp_path / folder / "a.mesh", **options)
        textures = defined_in(tmp_path / folder)["M"].textures()
        return {role: levels_of(t.path)[0, 0].tolist() for role, t in textures.items() if role != "alpha"}, report

    base = [1, 2, 3, 10]
    assert exported("rtss") == ({"base": base, "metallic": [10, 20, 30, 255], "roughness": [10, 20, 30, 255]}, "")
    assert contents(tmp_path / "rtss")["orm.png"] == png(10, 20, 30)
    split = {"base": base, "metallic": [30, 30, 30, 255], "roughness": [20, 20, 20, 255]}
    assert exported("next", version="2.1") == (split, "")
    textures, report = exported("old", version="1.8")
    assert textures == {"base": base}
    assert "the roughness map of M" in report
    material.node_tree.links.remove(shader_of(material).inputs["Metallic"].links[0])
    feed(material, "Metallic", 0.2)
    assert exported("repacked")[0]["metallic"][1:3] == [20, 51]


@pytest.mark.parametrize(
    ("options", "files"),
    [({}, ["a.material"]), ({"target": "OGRE_NEXT"}, ["a.material.json"]), ({"materials": "NONE"}, [])],
)
def test_which_script_is_written(tmp_path, options, files):
    hidden = new_material("Hidden")
    hidden.ovmesh.name_only = True
    export(squares(new_material("M"), hidden), tmp_path / "a.mesh", **options)
    assert sorted(contents(tmp_path)) == [*files, "a.mesh"]
    assert (list(defined_in(tmp_path)), names_in(tmp_path / "a.mesh")) == (["M"] * len(files), ["M", "Hidden"])


def test_factors_that_ogre_lacks_are_baked_and_foreign_formats_converted(tmp_path):
    tiff = bpy.data.images.new("a", 2, 2)
    tiff.generated_color, tiff.file_format, tiff.filepath_raw = (0, 1, 0, 1), "TIFF", str(tmp_path / "a.tif")
    tiff.save()
    glow, bumps = (load(put(tmp_path / f"{name}.png", png(255, 128, 255))) for name in "gn")
    material = new_material("M", Base_Color=tiff, Emission_Color=glow, Emission_Strength=0.5, Normal=bumps)
    material.node_tree.nodes["Normal Map"].inputs["Strength"].default_value = 0
    export(squares(material), tmp_path / "out/a.mesh")
    textures = defined_in(tmp_path / "out")["M"].textures()
    assert {role: levels_of(texture.path)[0, 0, :3].tolist() for role, texture in textures.items()} == {
        "base": [0, 255, 0],
        "emission": [188, 92, 188],
        "normal": [128, 128, 255],
    }
    assert textures["base"].name == "a.png"


def test_a_submeshs_aliases_are_shown_and_leave_one_definition(tmp_path):
    put(tmp_path / "in/a.material", script("M", unit="texture_alias skin\ntexture plain.png"))
    for name in ("plain", "red"):
        put(tmp_path / f"in/{name}.png", name)
    mesh = io_ovmesh.read(quads(tmp_path / "in/a.mesh", "M", "M"))
    mesh.submeshes[1].texture_aliases = [("skin", "red.png")]
    io_ovmesh.write(mesh, mesh.path)
    obj = import_mesh(mesh.path)
    assert [read(material)[0].base_texture.name for material in obj.data.materials] == ["plain.png", "red.png"]
    export(obj, tmp_path / "out/a.mesh")
    assert (names_in(tmp_path / "out/a.mesh"), list(defined_in(tmp_path / "out"))) == (["M", "M"], ["M"])
    assert sorted(contents(tmp_path / "out")) == sorted(contents(tmp_path / "in"))
