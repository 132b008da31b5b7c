"""Edits of imported materials go back into the game's own scripts and textures."""

import json
import shutil
import struct
import zipfile
from pathlib import Path
from types import SimpleNamespace

import bpy
import numpy as np
import pytest

import io_ovmesh
from io_ovmesh.blender.exporter.material.image_files import encode_image
from io_ovmesh.blender.ui.export_folder import path_back_to
from io_ovmesh.blender.ui.shared_materials import forget_sharers, sharers_of
from io_ovmesh.files.restoring import restore
from io_ovmesh.model.errors import OvmeshError
from io_ovmesh.model.mesh import Lod
from io_ovmesh.model.options import ExportOptions
from io_ovmesh.model.report import Report
from io_ovmesh.textures import dds
from io_ovmesh.textures.dds_repaint import repaint_dds
from io_ovmesh.textures.pixels import to_levels
from io_ovmesh.textures.resize import Usage, mipmaps
from support.material_nodes import add_node, export, feed, levels_of, load, shader_of
from support.materials import contents, defined_in, names_in, png, put, quads, script
from support.small_game import GREEN, PEOPLE, RED, SCRIPT, SKIN, Session, colour_of, small_game

TOON = """fragment_program Toon glsl { source toon.frag }
material Hero
{
technique { pass { fragment_program_ref Toon {}
texture_unit diffuseMap { texture skin.png }
texture_unit normalMap { texture white.png } } }
}
"""


@pytest.fixture
def game(tmp_path):
    return small_game(tmp_path / "game")


@pytest.mark.parametrize("way", ["painted", "packed", "saved elsewhere", "replaced"])
def test_a_new_image_takes_the_place_of_the_games_texture(game, tmp_path, way):
    session = Session(game)
    if way == "replaced":
        session.image_node().image = load(put(tmp_path / "art/mine.png", RED))
    elif way == "saved elsewhere":
        image = session.paint()
        image.filepath_raw = str(put(tmp_path / "art/skin.png", b""))
        image.save()
    else:
        image = session.paint()
        if way == "packed":
            image.pack()
    assert (session.export(), names_in(session.mesh)) == ({SKIN}, ["Hero"])
    assert colour_of(game / SKIN) == [255, 0, 0]


def test_an_unedited_image_never_undoes_someone_elses_work(game):
    session = Session(game)
    bpy.ops.file.pack_all()
    put(game / SKIN, RED)
    assert (session.export(), session.after[SKIN], names_in(session.mesh)) == ({SKIN}, RED, ["Hero"])


def test_a_repaint_can_be_taken_back(game):
    session = Session(game)
    bpy.ops.file.pack_all()
    image = session.paint()
    assert session.export() == {SKIN}
    image.buffers_free()
    assert session.export() == set()


def test_a_models_own_levels_and_aliases_are_no_other_users(game):
    quads(game / "models/hero_far.mesh", "Hero")
    put(game / "materials/textures/skin_b.png", GREEN)
    mesh = io_ovmesh.read(game / "models/hero.mesh", report=Report())
    mesh.lods, mesh.submeshes[0].texture_aliases = [Lod(10, mesh_name="hero_far.mesh")], [("decal", "skin_b.png")]
    io_ovmesh.write(mesh, game / "models/hero.mesh", report=Report())
    session = Session(game, import_lods=False)
    session.paint()
    session.material.use_backface_culling = True
    assert (session.export(), names_in(session.mesh)) == ({SCRIPT, "materials/textures/skin_b.png"}, ["Hero"])


@pytest.mark.parametrize("name", ["level.scene", "hero.mesh"])
def test_meshes_that_are_exported_together_share_the_edit(game, name):
    quads(game / "models/twin.mesh", "Hero")
    nodes = "".join(f'<node name="{n}"><entity name="{n}" meshFile="{n}.mesh"/></node>' for n in ("hero", "twin"))
    put(game / "models/level.scene", f'<scene formatVersion="1.1"><nodes>{nodes}</nodes></scene>')
    session = Session(game, "models/level.scene")
    session.paint()
    bpy.ops.export_scene.ogre(filepath=str(game / "models" / name), scope="VISIBLE", split="OBJECT")
    assert colour_of(game / SKIN) == [255, 0, 0]
    assert contents(game)[SCRIPT] == PEOPLE


def test_a_material_whose_base_is_missing(game):
    text = 'import * from "Game.material"\nmaterial Hero : GameBase\n{\n  set_texture_alias DiffuseMap skin.png\n}\n'
    put(game / SCRIPT, text)
    session = Session(game)
    session.paint()
    assert session.export() == {SKIN}
    session.tint((1, 0, 0, 1))
    session.export()
    assert session.after[SCRIPT].decode().startswith(text[:-2])
    assert session.look().base_colour == (1, 0, 0)


@pytest.mark.parametrize("named", ["models/hero.mesh", SKIN, SCRIPT, "."])
def test_restore_undoes_all_of_it(game, named):
    session = Session(game)
    session.paint()
    session.tint((1, 0, 0, 1))
    assert session.export() == {SKIN, SCRIPT}
    restore(game / named, Report())
    assert contents(game) == session.before
    hidden = [path for path in game.glob("**/.ovmesh/**/*") if path.is_file()]
    assert {path.suffix for path in hidden} <= {".bak", ".jsonl", ".entry"}


def test_nothing_changes_if_one_file_cannot_be_replaced(game, monkeypatch):
    session, replace = Session(game), type(game).replace
    session.paint()
    session.tint((1, 0, 0, 1))
    session.obj.data.vertices[0].co.z += 1

    def refuse(path, target):
        if target == game / SCRIPT:
            raise PermissionError(13, "in use")
        return replace(path, target)

    monkeypatch.setattr(type(game), "replace", refuse)
    with pytest.raises(OvmeshError, match=r"people\.material"):
        session.export()
    assert contents(game) == session.before


def test_a_value_changes_only_its_own_lines_and_can_be_taken_back(game):
    session = Session(game)
    mix = session.tint((1, 0, 0, 1))
    session.material.use_backface_culling = True
    assert session.export() == {SCRIPT}
    added = b"\t\t\tcull_hardware clockwise\r\n\t\t\tambient 1 0 0\r\n\t\t\ttexture_unit"
    lines = PEOPLE.replace(b'"1 1 1"', b'"1 0 0 1"').replace(b"\t\t\ttexture_unit", added).split(b"\r\n")
    assert sorted(session.after[SCRIPT].split(b"\r\n")) == sorted(lines)
    mix.inputs[2].default_value = (1, 1, 1, 1)
    session.material.use_backface_culling = False
    session.export()
    assert session.after[SCRIPT] == PEOPLE


def test_a_change_made_in_the_script_meanwhile_stays(game):
    session = Session(game)
    put(game / SCRIPT, PEOPLE.replace(b'"1 1 1"', b'"0 1 0"'))
    for _ in range(2):
        session.material.use_backface_culling = True
        session.export()
        assert (session.look().base_colour, session.look().two_sided) == ((0, 1, 0), False)


def test_a_shared_material_gets_one_variant_however_often_it_is_exported(game):
    quads(game / "models/twin.mesh", "Hero")
    session = Session(game)
    for colour in ((1, 0, 0, 1), (0, 0, 1, 1)):
        session.paint(colour)
        assert session.export() == {SCRIPT, "materials/textures/skin_2.png"}
        assert "twin.mesh" in session.report
        assert names_in(session.mesh) == ["Hero_2"]
        assert colour_of(session.look().base_texture.path) == [255 * part for part in colour[:3]]
    assert session.after[SCRIPT].startswith(PEOPLE + b"\r\nmaterial Hero_2 : Base // the player\r\n")


@pytest.mark.parametrize("twin", ["material Twin : Hero {}", script("Twin", unit="texture SKIN.png")])
def test_a_texture_that_another_meshs_material_has_stays(game, twin):
    put(game / "materials/scripts/twin.material", f'import Hero from "people.material"\n{twin}')
    quads(game / "models/deep/down/twin.mesh", "Twin")
    session = Session(game)
    session.paint()
    assert session.export() == {SCRIPT, "materials/textures/skin_2.png"}
    assert names_in(session.mesh) == ["Hero_2" if ": Hero" in twin else "Hero"]
    assert session.look(game / "models/deep/down/twin.mesh").base_texture.path.read_bytes() == GREEN


def test_the_dialog_opens_at_home_names_who_shares_and_can_update_them(game):
    quads(game / "models/twin.mesh", "Hero")
    session = Session(game)
    assert path_back_to(session.obj, "elsewhere/hero.mesh", SimpleNamespace(file_format=".mesh")) == str(session.mesh)
    assert sharers_of(session.mesh, ExportOptions(), [session.obj]) == {}
    session.paint()
    forget_sharers()
    assert sharers_of(session.mesh, ExportOptions(), [session.obj]) == {"Hero": ["twin.mesh"]}
    assert session.export(shared_materials="UPDATE") == {SKIN}
    assert "twin.mesh" in session.report


def test_an_alias_gets_the_variants_texture(game):
    aliased = (
        'import Base from "base.material"\nmaterial Hero : Base\n{\nset $tint "1 1 1"\nset_texture_alias decal %s\n}\n'
    )
    put(game / SCRIPT, aliased % "skin.png" + script("Other", unit="texture skin.png"))
    session = Session(game)
    session.paint()
    session.export()
    assert session.after[SCRIPT].decode() == aliased % "skin_2.png" + script("Other", unit="texture skin.png")


def dds_file(four_cc, count):
    levels = list(mipmaps(np.full((8, 8, 4), (0, 1, 0, 1), np.float32), (8, 8), Usage()))[:count]
    content = dds.encode_dds(levels, {b"DXT1": "BC1", b"\0\0\0\0": "NONE"}.get(four_cc, "BC3"))
    return content[:84] + four_cc + content[88:]


@pytest.mark.parametrize(("four_cc", "count"), [(b"DXT1", 4), (b"DXT3", 1), (b"DXT5", 2), (b"\0\0\0\0", 4)])
def test_a_dds_file_keeps_its_header(game, four_cc, count):
    pytest.importorskip("etcpak")
    put(game / SCRIPT, script("Hero", unit="texture skin.dds"))
    old = put(game / "materials/textures/skin.dds", dds_file(four_cc, count)).read_bytes()
    session = Session(game)
    session.paint()
    assert session.export() == {"materials/textures/skin.dds"}
    new = session.after["materials/textures/skin.dds"]
    assert (new[:128], len(new)) == (old[:128], len(old))
    assert levels_of(game / "materials/textures/skin.dds")[0, 0].tolist() == [255, 0, 0, 255]


@pytest.mark.parametrize("compression", ["bc1", "bc3", "bc7"])
def test_a_repaint_keeps_unpainted_blocks_and_cuts_holes(tmp_path, compression):
    pytest.importorskip("etcpak")
    pixels = np.random.default_rng(1).random((8, 8, 4), np.float32)
    pixels[..., 3] = 1
    old = dds.encode_dds(mipmaps(pixels, (8, 8), Usage()), "BC1" if compression == "bc1" else "BC3")
    if compression == "bc7":
        old = old[:84] + b"DX10" + old[88:128] + struct.pack("<5I", 98, 3, 0, 1, 0) + old[128:]
    start, block = 148 if compression == "bc7" else 128, 8 if compression == "bc1" else 16
    painted = pixels.copy()
    painted[:4, :4], painted[0, 0, 3] = (1, 0, 0, 1), 0
    new = repaint_dds(old, to_levels(pixels), painted, Usage(is_transparent=True))
    assert (len(new), new[:start]) == (len(old), old[:start])
    assert new[start + block : start + 4 * block] == old[start + block : start + 4 * block]
    if compression != "bc7" or bpy.app.version >= (5, 0):
        levels = levels_of(put(tmp_path / "new.dds", new))
        assert [levels[0, 0, 3], *levels[1, 1]] == pytest.approx([0, 255, 0, 0, 255], abs=8)


@pytest.mark.parametrize(("suffix", "kind"), [("jpg", "JPEG"), ("tga", "TARGA"), ("tga", "TARGA_RAW"), ("bmp", "BMP")])
def test_other_formats_stay_too(game, suffix, kind):
    name = f"materials/textures/skin.{suffix}"
    put(game / SCRIPT, script("Hero", unit=f"texture skin.{suffix}"))
    put(game / name, encode_image(np.full((8, 8, 3), 0.5, np.float32), kind))
    session = Session(game)
    session.paint((0.8, 0.4, 0.2, 1))
    assert session.export() == {name}
    assert session.after[name][:3] == session.before[name][:3]
    assert colour_of(game / name) == pytest.approx([204, 102, 51], abs=2)


def test_blended_passes_survive_a_repaint(game):
    unit = "texture skin.png\ncolour_op_ex subtract src_current src_texture"
    put(game / SCRIPT, script("Hero", "texture_unit { texture white.png }", unit=unit))
    session = Session(game)
    session.paint()
    assert session.export() == {SKIN}


def test_shaders_stay_at_home_and_go_along_elsewhere(game, tmp_path):
    put(game / SCRIPT, TOON)
    put(game / "materials/programs/toon.frag", "code")
    session = Session(game)
    session.paint()
    feed(session.material, "Roughness", 0.5)
    export(session.obj, tmp_path / "far/away/mod/hero.mesh")
    written = contents(tmp_path / "far/away/mod")
    assert contents(game) == session.before
    assert written.keys() == {"hero.mesh", "hero.material", "hero.program", "toon.frag", "skin.png", "white.png"}
    assert b"fragment_program_ref Toon" in written["hero.material"]
    assert colour_of(tmp_path / "far/away/mod/skin.png") == [255, 0, 0]
    assert session.export() == {SKIN, SCRIPT}
    assert session.after[SCRIPT].count(b"texture_unit") == 2


def test_a_new_map_lies_with_the_games_textures(game, tmp_path):
    session = Session(game)
    feed(session.material, "Emission Color", load(put(tmp_path / "art/glow.png", RED)))
    feed(session.material, "Emission Strength", 1)
    for _ in range(2):
        assert session.export() == {SCRIPT, "materials/textures/glow.png"}
        assert session.after[SCRIPT].count(b"glow.png") == 1
    assert b"material Hero : Base // the player" in session.after[SCRIPT]
    assert (session.look().base_texture.name, session.look().emission_texture.name) == ("skin.png", "glow.png")


def test_a_bake_never_replaces_the_image_that_it_is_made_from(game):
    session = Session(game)
    inverted = add_node(session.material, "Invert", {"Color": session.image_node().outputs[0]})
    feed(session.material, "Base Color", inverted.outputs[0])
    image = session.image_node().image
    image.pixels[:4] = (0, 0, 1, 1)
    assert session.export(bake_size=8) == {SCRIPT, "materials/textures/skin_2.png"}
    assert (names_in(session.mesh), colour_of(session.look().base_texture.path)) == (["Hero"], [255, 0, 255])


def test_a_bake_in_place_of_the_image_replaces_it(game):
    session = Session(game)
    uv = add_node(session.material, "TexCoord").outputs["UV"]
    feed(session.material, "Base Color", add_node(session.material, "TexChecker", {"Vector": uv}).outputs[0])
    assert SKIN in session.export(bake_size=16)
    assert session.after.keys() == session.before.keys()


def test_a_removed_texture_that_is_inherited(game):
    session = Session(game)
    session.material.node_tree.nodes.remove(session.image_node())
    shader_of(session.material).inputs["Base Color"].default_value = (1, 0, 0, 1)
    assert session.export() == {SCRIPT}
    assert (session.look().base_texture, session.look().base_colour) == (None, (1, 0, 0))
    assert session.after[SCRIPT].endswith(PEOPLE[PEOPLE.index(b"\r\nmaterial   Other") :])


JSON = """{
\t// Shared
\t"macroblocks" : { "usual" : { "depth_write" : true } },
\t"pbs" : {
\t\t"Hero" : {
\t\t\t"macroblock" : "usual",
\t\t\t"diffuse" : { "texture" : "skin.png" }, /* hers */
\t\t\t"roughness" : { "value" : 0.50 },
\t\t},
\t\t"Other" : {"macroblock":"usual"}
\t}
}"""


def test_ogre_nexts_json(game):
    (game / SCRIPT).unlink()
    name = f"{SCRIPT}.json"
    put(game / name, JSON)
    session = Session(game)
    session.paint()
    feed(session.material, "Roughness", 0.25)
    assert session.export() == {SKIN, name}
    assert session.after[name].decode() == JSON.replace("0.50", "0.25")
    session.material.use_backface_culling = False
    session.export()
    assert [look.two_sided for look in defined_in(game).values()] == [True, False]
    assert json.dumps({"depth_write": True, "cull_mode": "none"}).encode() in session.after[name]


def test_an_hlms_block(game):
    text = "hlms Hero pbs\n{\n  roughness 0.5\n  diffuse_map skin.png\n}\n"
    put(game / SCRIPT, text)
    session = Session(game)
    feed(session.material, "Roughness", 0.25)
    session.export()
    assert session.after[SCRIPT].decode() == text.replace("0.5", "0.25")


def test_a_sibling_folder_gets_no_second_definition(game):
    session = Session(game)
    session.mesh = game / "levels/cave/hero.mesh"
    put(game / "plugins.cfg", "")
    session.before = contents(game)
    assert session.export() == set()
    session.mesh.unlink()
    session.paint()
    assert session.export() == {"levels/cave/hero.material", "levels/cave/skin_2.png"}
    assert names_in(session.mesh) == ["Hero_2"]


def test_a_mod_leaves_its_base_game_alone(game):
    put(game / "plugins.cfg", "")
    quads(game / "mods/mine/hat.mesh", "Hero")
    session = Session(game, "mods/mine/hat.mesh")
    session.paint()
    assert all(name.startswith("mods/mine/") for name in session.export(shared_materials="UPDATE"))
    assert colour_of(session.look().base_texture.path) == [255, 0, 0]


@pytest.mark.parametrize("is_shared", [False, True])
def test_a_game_in_a_zip(game, tmp_path, is_shared):
    if is_shared:
        quads(game / "models/twin.mesh", "Hero")
    archive = Path(shutil.make_archive(tmp_path / "packed/game", "zip", game))
    old = archive.read_bytes()
    session = Session(archive.parent, "game.zip/models/hero.mesh")
    session.paint()
    session.tint((1, 0, 0, 1))
    options = SimpleNamespace(file_format=".mesh")
    assert (path_back_to(session.obj, "hero.mesh", options), options.file_format) == (str(archive), ".zip")
    assert bool(sharers_of(archive, ExportOptions(), [session.obj])) == is_shared
    for _ in range(2):
        bpy.ops.export_scene.ogre(filepath=str(archive))
        with zipfile.ZipFile(archive) as packed:
            changed = {name for name in packed.namelist() if packed.read(name) != contents(game).get(name, b"")}
        assert changed - {"models/hero.mesh"} == {SCRIPT, SKIN.replace("skin", "skin_2") if is_shared else SKIN}
    restore(archive, Report(), original=True)
    assert contents(archive.parent) == {"game.zip": old}


def test_our_own_export_is_a_game_too(game, tmp_path):
    export(Session(game).obj, tmp_path / "far/away/mod/hero.mesh")
    bpy.ops.wm.read_homefile(use_empty=True)
    session = Session(tmp_path / "far/away/mod", "hero.mesh")
    session.paint()
    session.tint((1, 0, 0, 1))
    assert session.export() == {"skin.png", "hero.material"}
    assert session.look().base_colour == (1, 0, 0)


TRUCK = (
    "Car\r\nmanagedmaterials\r\n;body\r\nHero\tflexmesh_standard skin.png - shine.png\r\nnodes\r\n0, 0, 0, 0\r\nend\r\n"
)


@pytest.fixture
def car(tmp_path):
    for name, content in {"car.truck": TRUCK, "skin.png": GREEN, "shine.png": png(9)}.items():
        put(tmp_path / "car" / name, content)
    return quads(tmp_path / "car/body.mesh", "Hero").parent


def test_a_managed_material_is_shown_repainted_and_never_defined(car, tmp_path):
    session = Session(car, "body.mesh")
    assert session.export(target="RIGS_OF_RODS") == set()
    session.paint()
    assert session.export(target="RIGS_OF_RODS") == {"skin.png"}
    export(session.obj, tmp_path / "out/body.mesh")
    assert contents(tmp_path / "out").keys() == {"body.mesh", "skin.png", "shine.png"}


def test_a_managed_material_that_is_shared_gets_a_line_of_its_own(car):
    quads(car / "door.mesh", "Hero")
    session = Session(car, "body.mesh")
    session.paint()
    session.material.use_backface_culling = False
    for _ in range(2):
        assert session.export() == {"car.truck", "skin_2.png"}
        line = "Hero_2\tflexmesh_standard skin_2.png - shine.png"
        lines = f"set_managedmaterials_options 1\r\n{line}\r\nset_managedmaterials_options 0\r\n"
        assert session.after["car.truck"].decode() == TRUCK.replace("nodes", lines + "nodes")


def test_a_new_material_with_a_managed_name_is_only_named(car):
    session = Session(car, "body.mesh")
    bpy.data.materials.remove(session.material)
    session.obj.data.materials[0] = bpy.data.materials.new("Hero")
    assert (session.export(), names_in(session.mesh)) == (set(), ["Hero"])


@pytest.mark.parametrize("is_shared", [False, True])
def test_ogre_loads_the_whole_game_and_draws_the_change(game, judge, tmp_path, is_shared):
    def drawn(mesh):
        assert judge.draw_game(game, mesh, tmp_path / "drawn.png").count("Error") == 0
        levels = levels_of(tmp_path / "drawn.png")
        return (levels[len(levels) // 2, len(levels) // 2, :3] > 100).tolist()

    if is_shared:
        quads(game / "models/twin.mesh", "Hero")
    session = Session(game)
    session.paint((1, 1, 0, 1))
    session.tint((1, 0, 1, 1))
    assert session.export() == {SCRIPT, SKIN.replace("skin", "skin_2") if is_shared else SKIN}
    assert drawn("hero.mesh") == [True, False, False]
    assert not is_shared or drawn("twin.mesh") == [False, True, False]
    assert io_ovmesh.read(game / SCRIPT, report=Report()).materials[1].base_colour == (0, 0, 1)
