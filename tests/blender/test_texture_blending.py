"""Blender shows Ogre's texture units and passes as the real Ogre draws them."""

import random

import bpy
import imported_colours
import numpy as np
import pytest

import io_ovmesh
from harness.unshaded import CELLS, TOLERANCE, draw_in_blender, draw_in_engine_view, draw_in_ogre, read_pictures
from io_ovmesh.blender.common.material_metadata import MaterialMetadata
from io_ovmesh.model.report import Report
from io_ovmesh.textures.pixels import encode_pixels
from support.material_nodes import export, feed, import_mesh, shader_of
from support.materials import contents, png, put, quads, script

TEXTURES = {"a.png": png(200, 120, 60, 150), "b.png": png(70, 160, 110, 90), "c.png": png(130, 140, 220, 230)}
BINARY = (
    *("source1", "source2", "modulate", "modulate_x2", "modulate_x4", "add", "add_signed", "add_smooth", "subtract"),
    *("blend_diffuse_alpha", "blend_texture_alpha", "blend_current_alpha", "blend_manual", "blend_diffuse_colour"),
)
FACTORS = ("one", "zero", "src_colour", "src_alpha", "dest_colour", "one_minus_src_colour", "one_minus_src_alpha")
GREY = "diffuse 0.7 0.6 0.8 0.6"


def unit(texture, *lines):
    return "\n".join(["texture_unit\n{", f"texture {texture}.png", *lines, "}"])


def material(name, *passes):
    body = "".join("pass\n{\n" + "\n".join(lines) + "\n}\n" for lines in passes)
    return f"material {name}\n{{\ntechnique\n{{\n{body}}}\n}}\n"


SLIME = [["diffuse 0 0 0 0.7", "scene_blend alpha_blend", "depth_write off", unit("a", "colour_op alpha_blend")]]
DECAL = [[GREY, unit("a"), unit("b", "colour_op alpha_blend")], ["scene_blend modulate", "lighting off", unit("c")]]
OVER = "scene_blend alpha_blend", GREY, unit("a")
CASES = [
    SLIME,
    DECAL,
    *([[GREY, unit("a"), unit("b", f"colour_op {name}")]] for name in ("replace", "add", "modulate", "alpha_blend")),
    *([[GREY, unit("a"), unit("b", f"colour_op_ex {name} src_texture src_current 0.3")]] for name in BINARY),
    *(
        [[unit("c")], [*OVER, unit("b", f"alpha_op_ex {name} src_texture src_current 0.3")]]
        for name in BINARY[:-1]
    ),
    *([[GREY, unit("a")], [f"scene_blend {name}", GREY, unit("b")]] for name in ("add", "modulate", "colour_blend")),
    *(
        [[unit("a")], ["scene_blend add", f"scene_blend_op {name}", unit("b")]]
        for name in ("subtract", "reverse_subtract", "min", "max")
    ),
    *(
        [[unit("a")], [f"alpha_rejection {test} {level}", unit("b")]]
        for test in ("greater", "less")
        for level in (80, 120)
    ),
    *(
        [[unit("a")], [f"alpha_rejection {test} 90", unit("b")]] for test in ("equal", "not_equal", "less_equal")
    ),
    [[unit("a", "colour_op_ex blend_manual src_manual src_manual 0.25 1 0 0 0 0.5 1")]],
    [[unit("a", "colour_op_ex modulate src_texture src_manual 1.2 0.5 1.7")]],
    [[GREY, "emissive 0.3 0.3 0.5", unit("a")]],
    [[GREY, "scene_blend alpha_blend", "alpha_rejection greater 70", unit("a")]],
    [["scene_blend src_alpha one", unit("a")]],
    [[GREY, "scene_blend alpha_blend", unit("a")], ["scene_blend alpha_blend", unit("b")]],
    [["diffuse 0 0 0", "ambient 0.2 0.8 0.4", unit("c")]],
    [[unit("a")], ["colour_write off", unit("b")]],
    *(
        [[unit("ramp", "tex_address_mode clamp", f"wave_xform {kind} {wave} 0.3 1 0.15 0.4")]]
        for kind, wave in (("scroll_x", "sine"), ("scroll_y", "triangle"), ("scale_x", "sawtooth"),
                           ("rotate", "square"))
    ),
]  # fmt: skip


def random_passes(chance):
    def operation(keyword, width):
        name = chance.choice(BINARY[:-1])
        sources = chance.choices(("src_texture", "src_current", "src_diffuse", "src_manual"), k=2)
        count = (name == "blend_manual") + width * sources.count("src_manual")
        return " ".join([keyword, name, *sources, *(f"{chance.random():.2f}" for _ in range(count))])

    def units():
        return [
            unit(name, operation("colour_op_ex", 3), operation("alpha_op_ex", 1)) for name in chance.sample("abc", 2)
        ]

    return [[GREY, *units()], [GREY, f"scene_blend {' '.join(chance.choices(FACTORS, k=2))}", *units()]]


def write_model(folder, *cases):
    for name, content in TEXTURES.items():
        put(folder / name, content)
    put(folder / "ramp.png", encode_pixels(np.dstack([*np.mgrid[0:1:32j, 0:1:32j], np.zeros((32, 32))])))
    put(folder / "a.material", "".join(material(f"M{number}", *passes) for number, passes in enumerate(cases)))
    return quads(folder / "a.mesh", *(f"M{number}" for number in range(len(cases))))


def in_grid(path, side):
    """Moves a row of squares into rows of `side`."""
    mesh = io_ovmesh.read(path, report=Report())
    for number, submesh in enumerate(mesh.submeshes):
        mesh.geometry_of(submesh).positions[:, :2] -= (number - number % side, number // side)
    io_ovmesh.write(mesh, path, report=Report())
    return path


def colours_in_grid(picture, side):
    width = CELLS / (1.1 * 2**0.5)
    middles = (CELLS / 2 + width * ((np.arange(side) + 0.5) / side - 0.5)).astype(int)
    return (picture[middles][:, middles] * 255).reshape(-1, 3)


def ogre_pictures(judge, path):
    draw_in_ogre(judge, {path: path.with_suffix(".pictures")}, path.parent)
    pictures = read_pictures(path.with_suffix(".pictures"))
    assert "ScriptCompiler" not in pictures.log
    return pictures


@pytest.mark.slow
def test_blender_shows_the_colours_that_ogre_draws(judge, tmp_path):
    chance, side = random.Random(15), 10
    cases = [*CASES, *(random_passes(chance) for _ in range(side**2 - len(CASES)))]
    path = in_grid(write_model(tmp_path, *cases), side)
    ogre = ogre_pictures(judge, path)
    import_mesh(path)
    drawn, shown = (colours_in_grid(picture, side) for picture in (ogre.diffuse, draw_in_blender(ogre, tmp_path)))
    assert len(np.unique(drawn, axis=0)) > 50
    wrong = np.flatnonzero(np.abs(drawn - shown).max(axis=1) > TOLERANCE)
    assert not wrong.size, "".join(f"{drawn[n]} {shown[n]} {material('M', *cases[n])}" for n in wrong)


@pytest.mark.gpu
def test_the_engine_view_shows_ambient_colours_as_ogre_draws_them(judge, tmp_path):
    chance, side = random.Random(15), 4
    ambients = (f"ambient {chance.random():.2f} {chance.random():.2f} {chance.random():.2f}" for _ in range(side**2))
    cases = [[[*first, ambient], *others] for (first, *others), ambient in zip(CASES, ambients, strict=False)]
    path = in_grid(write_model(tmp_path, *cases), side)
    ogre = ogre_pictures(judge, path)
    import_mesh(path)
    drawn, shown = (colours_in_grid(picture, side) for picture in (ogre.ambient, draw_in_engine_view(ogre, tmp_path)))
    assert np.abs(drawn - colours_in_grid(ogre.diffuse, side)).max() > 3 * TOLERANCE
    assert np.abs(drawn - shown).max() <= 2


@pytest.mark.slow
def test_real_meshes_have_ogres_colours(corpus, judge, tmp_path):
    """`tools/imported_colours.py` takes the whole corpus."""
    results = imported_colours.measure(corpus / "ogitor", judge, tmp_path)
    assert len(results) > 3
    assert all(diffuse <= TOLERANCE for diffuse, *_ in results.values())


def test_a_product_of_textures_needs_no_blending_nodes(tmp_path):
    plain = (
        [[GREY, unit("a"), unit("b")]],
        [[GREY, "alpha_rejection greater 128", unit("a")]],
        [["lighting off", unit("a")]],
    )
    obj = import_mesh(write_model(tmp_path, *plain, [[GREY, unit("a", "colour_op replace")]]))
    assert [bool(MaterialMetadata.of(one).blended) for one in obj.data.materials] == [False, False, False, True]
    assert shader_of(obj.data.materials[3]).inputs["Emission Color"].links[0].from_node.type == "TEX_IMAGE"
    assert not bpy.data.node_groups


def definitions(folder):
    return io_ovmesh.read(folder / "a.material", report=Report()).definitions


def test_unedited_materials_go_out_as_they_came(tmp_path):
    assert export(import_mesh(write_model(tmp_path / "in", *CASES)), tmp_path / "out/a.mesh") == ""
    assert definitions(tmp_path / "out") == definitions(tmp_path / "in")
    assert contents(tmp_path / "out").keys() == contents(tmp_path / "in").keys()


def test_packing_images_and_moving_nodes_are_no_edits(tmp_path):
    obj = import_mesh(write_model(tmp_path / "in", SLIME, DECAL))
    before, files = definitions(tmp_path / "in"), contents(tmp_path / "in")
    bpy.ops.file.pack_all()
    (tmp_path / "in").rename(tmp_path / "gone")
    for node in obj.data.materials[0].node_tree.nodes:
        node.location.x += 5
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "a.blend"))
    assert export(bpy.data.objects["a"], tmp_path / "out/a.mesh") == ""
    assert definitions(tmp_path / "out") == before
    written = contents(tmp_path / "out")
    assert (written.keys(), [written[name] for name in TEXTURES]) == (
        files.keys() - {"ramp.png"},
        list(TEXTURES.values()),
    )


def test_new_gloss_and_culling_keep_the_passes(tmp_path):
    obj = import_mesh(write_model(tmp_path / "in", DECAL))
    feed(obj.data.materials[0], "Specular IOR Level", 0.5)
    feed(obj.data.materials[0], "Roughness", 0.5)
    obj.data.materials[0].use_backface_culling = False
    assert export(obj, tmp_path / "out/a.mesh") == ""
    old, new = (definitions(tmp_path / name)[0].objects("technique")[0].objects("pass") for name in ("in", "out"))
    assert [one.objects("texture_unit") for one in new] == [one.objects("texture_unit") for one in old]
    assert [(one.get("cull_hardware"), bool(one.get("specular"))) for one in new] == [
        (("none",), True),
        (("none",), False),
    ]


def test_an_edit_among_the_blending_nodes_is_noticed(tmp_path):
    obj = import_mesh(
        write_model(tmp_path / "in", [[unit("a"), unit("b", "colour_op_ex subtract src_current src_texture")]])
    )
    next(
        n for n in obj.data.materials[0].node_tree.nodes if getattr(n, "operation", "") == "SUBTRACT"
    ).operation = "ADD"
    export(obj, tmp_path / "out/a.mesh")
    assert "subtract" not in (tmp_path / "out/a.material").read_text()


def test_many_units_and_passes_make_a_tree_of_bounded_size(tmp_path):
    smooth = unit(
        "a", "colour_op_ex add_smooth src_texture src_current", "alpha_op_ex add_smooth src_texture src_current"
    )
    layered = ["scene_blend one_minus_dest_colour one_minus_src_alpha", "alpha_rejection greater 99", smooth, smooth]
    obj = import_mesh(write_model(tmp_path, [layered] * 10, [[smooth] * 500]))
    assert all(len(one.node_tree.nodes) < 1000 for one in obj.data.materials)
    assert export(obj, tmp_path / "out/a.mesh") == ""


def test_the_textures_of_a_material_whose_base_is_missing_are_shown(tmp_path):
    lines = "set_texture_alias Extra e.png", "set_texture_alias SpecMap s.png", "set_texture_alias DiffuseMap d.png"
    text = "\n".join(
        ['import * from "Game.material"', "material M : Game\n{", *lines, 'set $bump "n.png"\nset $gloss "4"\n}']
    )
    put(tmp_path / "in/a.material", text + "\n" + script("Other"))
    for level, name in enumerate("esdn"):
        put(tmp_path / f"in/{name}.png", png(level))
    obj = import_mesh(quads(tmp_path / "in/a.mesh", "M"))
    inputs = shader_of(obj.data.materials[0]).inputs
    assert inputs["Base Color"].links[0].from_node.image.name == "d.png"
    assert inputs["Normal"].links[0].from_node.inputs["Color"].links[0].from_node.image.name == "n.png"
    export(obj, tmp_path / "out/a.mesh")
    assert definitions(tmp_path / "out") == definitions(tmp_path / "in")[:1]
    assert contents(tmp_path / "out").keys() == contents(tmp_path / "in").keys()


@pytest.mark.slow
def test_ogre_draws_edited_materials_as_blender_shows_them(judge, tmp_path):
    layered = ([[GREY, unit("a"), unit("b", f"colour_op {name}")]] for name in ("replace", "add", "alpha_blend"))
    cases = [
        *(SLIME, DECAL, *layered),
        [[GREY, "emissive 0.3 0.3 0.5", unit("a")]],
        [["colour_write off"], [GREY, unit("a"), unit("b", "colour_op_ex modulate_x2 src_texture src_current")]],
        [[GREY, "scene_blend alpha_blend", "alpha_rejection greater 70", unit("a")]],
        [["scene_blend src_alpha one", unit("a")]],
    ]
    path = in_grid(write_model(tmp_path / "in", *cases), 3)
    # Images of one colour would be baked to plain values.
    put(tmp_path / "in/b.png", encode_pixels(np.linspace((0.2, 0.5, 0.3, 0.3), (0.4, 0.7, 0.5, 0.5), 16)[None]))
    obj = import_mesh(path)
    for edited in obj.data.materials:
        if not shader_of(edited).inputs["Emission Color"].links:
            feed(edited, "Emission Color", (0.05, 0.1, 0.02, 1))
        feed(edited, "Emission Strength", 0.8)
    export(obj, tmp_path / "out/a.mesh")
    ogre = ogre_pictures(judge, tmp_path / "out/a.mesh")
    drawn, shown = (colours_in_grid(picture, 3) for picture in (ogre.diffuse, draw_in_blender(ogre, tmp_path)))
    assert np.abs(drawn - shown).max(axis=1).round().tolist() == pytest.approx([0] * 9, abs=TOLERANCE)
