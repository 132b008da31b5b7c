"""Working on a game over several exports: its record, restoring, and files as real games have them."""

import shutil
import zipfile
from types import SimpleNamespace

import bpy
import numpy as np
import pytest

from io_ovmesh.blender.exporter.material.image_files import encode_image
from io_ovmesh.blender.ui.export_folder import path_back_to_scene
from io_ovmesh.files.restoring import restore
from io_ovmesh.model.errors import OvmeshError
from io_ovmesh.model.report import Report
from support.material_nodes import export, feed, import_mesh, new_material, squares
from support.materials import contents, defined_in, names_in, put, quads, script
from support.small_game import GREEN, SCRIPT, SKIN, Session, colour_of, small_game

VARIANT = "materials/textures/skin_2.png"
BLUE, YELLOW = (0, 0, 1, 1), (1, 1, 0, 1)


@pytest.fixture
def game(tmp_path):
    return small_game(tmp_path / "game")


@pytest.fixture(params=[False, True], ids=["own", "shared"])
def is_shared(request, game):
    if request.param:
        quads(game / "models/twin.mesh", "Hero")
    return request.param


def reopen(session, path):
    bpy.ops.wm.save_as_mainfile(filepath=str(path))
    bpy.ops.wm.open_mainfile(filepath=str(path))
    session.obj = bpy.data.objects["hero"]
    session.material = session.obj.data.materials[0]


def hidden_folders(top):
    return [path.parent.relative_to(top).as_posix() for path in top.rglob(".ovmesh")]


def test_a_game_gets_one_hidden_folder(game):
    quads(game / "models/deep/twin.mesh", "Other")
    for mesh in ("models/hero.mesh", "models/deep/twin.mesh"):
        session = Session(game, mesh)
        session.paint() if "hero" in mesh else None
        session.material.use_backface_culling = True
        assert SCRIPT in session.export()
    assert hidden_folders(game.parent) == ["game"]


def test_a_new_mod_keeps_its_record_to_itself(game):
    put(game / "plugins.cfg", "")
    export(squares(new_material("Hat")), game / "mods/hats/models/hat.mesh")
    assert hidden_folders(game) == ["mods/hats"]


@pytest.mark.parametrize("settings", ["", 'script_folder = "scripts"\ntexture_folder = "textures"'])
def test_earlier_exports_stay_ours_when_their_folder_becomes_part_of_a_game(tmp_path, settings):
    material = new_material("Rock", Base_Color=BLUE)
    squares(material)
    bpy.ops.wm.save_as_mainfile(filepath=str(put(tmp_path / "here/rock.blend", "")))
    bpy.ops.export_scene.ogre(filepath=str(tmp_path / "here/game/stones/rock.mesh"), split="OBJECT")
    put(tmp_path / "here/game/ovmesh.toml", settings)
    game = (tmp_path / "here").rename(tmp_path / "there") / "game"
    before = contents(game)
    bpy.ops.wm.open_mainfile(filepath=str(game.parent / "rock.blend"))
    for red in (0.5, 1):
        bpy.data.objects["squares"].scale.x += 1
        bpy.data.materials["Rock"].node_tree.nodes["Principled BSDF"].inputs[0].default_value = (red, 0, 0, 1)
        bpy.ops.export_scene.ogre(filepath=str(game / "stones/rock.mesh"), split="OBJECT")
        assert contents(game).keys() == before.keys()
    assert {name: look.base_colour for name, look in defined_in(game).items()} == {"Rock": pytest.approx((1, 0, 0))}


def test_restoring_the_mesh_undoes_each_export_whatever_it_changed(game, is_shared):
    session = Session(game)
    for step in ("paint", "paint and reshape", "value", "paint again"):
        before = contents(game)
        session.paint(
            BLUE if "again" in step else YELLOW if "and" in step else (1, 0, 0, 1)
        ) if "paint" in step else None
        session.obj.data.vertices[0].co.z += "reshape" in step
        session.material.use_backface_culling |= step == "value"
        session.export()
        assert session.after != before
        restore(session.mesh, Report())
        assert contents(game) == before, step
        restore(session.mesh, Report())
        assert contents(game) == session.after, step


def test_the_reports_restore_leaves_the_game_as_it_was(game, is_shared):
    session = Session(game)
    session.paint()
    session.obj.data.vertices[0].co.z += 1
    bpy.ops.export_scene.ogre(filepath=str(session.mesh))
    bpy.ops.wm.ovmesh_restore()
    assert contents(game) == session.before


def test_restore_keeps_an_added_file_that_a_later_export_may_need(game):
    obj = squares(new_material("New"))
    export(obj, game / "models/hero.mesh")
    export(obj, game / "models/second.mesh")
    restore(game / "models/hero.mesh", Report())
    assert (names_in(game / "models/hero.mesh"), "New" in defined_in(game)) == (["Hero"], True)


@pytest.mark.parametrize("image_is", ["packed", "dropped"])
def test_save_and_reopen_between_exports(game, is_shared, tmp_path, image_is):
    session = Session(game)
    for colour in (BLUE, YELLOW, (1, 0, 0, 1)):
        image = session.paint(colour)
        session.material.use_backface_culling = True
        assert session.export() == {SCRIPT, VARIANT if is_shared else SKIN}
        image.pack() if image_is == "packed" else None
        reopen(session, tmp_path / "work.blend")
        if image_is == "packed" or not is_shared:
            assert session.export() == {SCRIPT, VARIANT if is_shared else SKIN}
        assert names_in(session.mesh) == ["Hero_2" if is_shared else "Hero"]
        assert colour_of(session.look().base_texture.path) == [255 * part for part in colour[:3]]


@pytest.mark.parametrize("way", ["moved", "copied"])
def test_a_game_in_another_place_is_still_the_game(game, is_shared, tmp_path, way):
    put(game / SCRIPT, script("Hero", unit="texture skin.tga"))
    put(game / "materials/textures/skin.tga", encode_image(np.full((4, 4, 3), 0.5, np.float32), "TARGA_RAW"))
    session = Session(game)
    session.paint().pack()
    session.game = shutil.copytree(game, tmp_path / "far/game")
    session.mesh, texture = session.game / "models/hero.mesh", f"materials/textures/skin{'_2' * is_shared}.tga"
    if way == "moved":
        shutil.rmtree(game)
    for colour in (BLUE, YELLOW, (1, 0, 0, 1)):
        session.paint(colour)
        session.material.use_backface_culling = False
        assert session.export() == {SCRIPT, texture}
        assert (session.after[texture][2], colour_of(session.game / texture)) == (2, [255 * p for p in colour[:3]])


def test_restore_reaches_the_search_folders(tmp_path):
    put(tmp_path / "g/art/a.material", script("Hero", unit="texture skin.png"))
    put(tmp_path / "g/pictures_of_it/skin.png", GREEN)
    quads(tmp_path / "g/things/hero.mesh", "Hero")
    session = Session(tmp_path / "g", "things/hero.mesh", search_folders=str(tmp_path / "g"))
    session.paint()
    session.material.use_backface_culling = False
    assert session.export() == {"art/a.material", "pictures_of_it/skin.png"}
    restore(session.mesh, Report())
    assert contents(session.game) == session.before


def test_a_vehicle_in_a_zip_is_repainted_apart_from_its_namesake_in_the_next(tmp_path):
    truck = "Car\nmanagedmaterials\nHero flexmesh_standard skin.png\nend\n"
    for name, content in {"car.truck": truck, "skin.png": GREEN}.items():
        put(tmp_path / "car" / name, content)
    quads(tmp_path / "car/body.mesh", "Hero")
    for name in ("one", "two"):
        shutil.make_archive(tmp_path / "game/mods" / name, "zip", tmp_path / "car")
    session = Session(tmp_path / "game/mods", "one.zip/body.mesh")
    for colour in (BLUE, YELLOW):
        session.paint(colour)
        assert session.export() == {"one.zip"}
    shutil.unpack_archive(session.game / "one.zip", tmp_path / "out")
    assert contents(tmp_path / "out").keys() == contents(tmp_path / "car").keys()
    assert (colour_of(tmp_path / "out/skin.png"), (tmp_path / "out/car.truck").read_text()) == ([255, 255, 0], truck)


def test_import_anew_between_exports(game, is_shared):
    before = contents(game)
    for colour in (BLUE, YELLOW, (1, 0, 0, 1)):
        bpy.ops.wm.read_homefile(use_empty=True)
        session = Session(game)
        session.paint(colour)
        session.export()
        assert session.after.keys() - before.keys() == ({VARIANT} if is_shared else set())
        assert colour_of(session.look().base_texture.path) == [255 * part for part in colour[:3]]


def test_export_again(game, is_shared):
    session = Session(game)
    session.paint(BLUE)
    bpy.ops.export_scene.ogre(filepath=str(session.mesh))
    session.paint(YELLOW)
    bpy.ops.export_scene.ovmesh_again()
    assert contents(game).keys() - session.before.keys() == ({VARIANT} if is_shared else set())
    assert colour_of(session.look().base_texture.path) == [255, 255, 0]


def test_two_meshes_with_one_edited_material_share_one_variant(game):
    twin = import_mesh(quads(game / "models/twin.mesh", "Hero"))
    session = Session(game)
    for colour in (BLUE, YELLOW, (1, 0, 0, 1)):
        session.paint(colour)
        session.export()
        export(twin, game / "models/twin.mesh")
        for mesh in (session.mesh, game / "models/twin.mesh"):
            assert colour_of(session.look(mesh).base_texture.path) == [255 * part for part in colour[:3]]
        assert len(defined_in(game)) <= 3
        assert len(contents(game)) <= len(session.before) + 1


def test_a_texture_that_the_material_overrules_is_neither_missed_nor_shared(game):
    other = Session(game, "models/other.mesh")
    other.image_node("white").image.pixels[:4] = BLUE
    assert other.export() == {"materials/textures/white.png"}
    (game / "materials/textures/white.png").unlink()
    session = Session(game)
    assert "white.png" not in bpy.context.window_manager.ovmesh_report
    session.paint()
    assert (session.export(), session.report) == ({SKIN}, "")


@pytest.mark.parametrize("edit", ["sides", "gloss", "tint"])
def test_a_new_value_leaves_textures_that_a_new_material_would_have_baked(game, edit):
    unit = "texture skin.png\ntex_coord_set 3"  # The mesh has two.
    put(game / SCRIPT, script("Hero", unit=unit))
    session = Session(game)
    if edit == "sides":
        session.material.use_backface_culling = False
    elif edit == "gloss":
        feed(session.material, "Specular IOR Level", 0.5)
        feed(session.material, "Roughness", 0.3)
    else:
        session.tint(BLUE)
    assert session.export() == {SCRIPT}
    assert unit in session.after[SCRIPT].decode()


@pytest.mark.parametrize("is_painted", [False, True])
def test_a_glowing_material_keeps_its_base_and_normal_map(game, is_painted):
    stage = "rtshader_system\n{\nlighting_stage normal_map white.png\n}"
    own = script(
        "Hero : Base", "// Hers", "specular 0.05 0.05 0.05 2", "emissive 0.05 0.05 0.05", stage, unit="texture skin.png"
    )
    text = 'import Base from "base.material"\n' + own.replace("_unit", "_unit decal").replace(
        "{", '{\nset $tint "1 1 1"', 1
    )
    put(game / SCRIPT, text)
    session = Session(game)
    feed(session.material, "Alpha", 0.5)
    if is_painted:
        session.paint()
    for _ in range(2):
        assert session.export() == {SCRIPT, *[SKIN] * is_painted}
        assert set(text.splitlines()) - set(session.after[SCRIPT].decode().splitlines()) <= {'set $tint "1 1 1"'}
        assert (session.look().alpha, session.look().alpha_mode) == (0.5, "BLEND")


def test_a_read_only_texture_stops_the_export(game, monkeypatch):
    session = Session(game)
    session.paint()
    session.obj.data.vertices[0].co.z += 1
    monkeypatch.setattr("os.access", lambda path, _: path != game / SKIN)  # Root may write anything.
    with pytest.raises(OvmeshError, match=r"skin\.png.*read-only"):
        session.export()
    assert (contents(game), hidden_folders(game)) == (session.before, [])


@pytest.mark.parametrize(("encoding", "name"), [("cp1251", "Герой"), ("gbk", "英雄淺"), ("shift_jis", "表ソ")])
def test_letter_case_line_ends_and_encoding_stay(tmp_path, encoding, name):
    game = tmp_path / "game"
    text = (f"// {name}\n" + script(name, unit="texture SKIN.png")).replace("\n", "\r\n").encode(encoding)
    put(game / "Materials/Scripts/People.MATERIAL", text)
    put(game / "Materials/Textures/Skin.PNG", GREEN)
    filler = "x" * len(name.encode(encoding))
    mesh = quads(game / "Models/HERO.MESH", filler)
    put(mesh, mesh.read_bytes().replace(filler.encode(), name.encode(encoding)))
    session = Session(game, "Models/HERO.MESH", name_encoding=encoding)
    session.paint()
    session.material.use_backface_culling = False
    assert session.export() - {"Models/HERO.MESH"} == {
        "Materials/Scripts/People.MATERIAL",
        "Materials/Textures/Skin.PNG",
    }
    assert session.after["Materials/Scripts/People.MATERIAL"].replace(b"cull_hardware none\r\n", b"") == text


def test_a_game_with_a_zip_for_each_kind_of_file(game, is_shared, tmp_path):
    packed = tmp_path / "installed/resources"
    for name, folder in {
        "meshes": "models",
        "materials": "materials/scripts",
        "textures": "materials/textures",
    }.items():
        shutil.make_archive(packed / name, "zip", game / folder)
    session = Session(packed, "meshes.zip/hero.mesh")
    for colour in (BLUE, YELLOW):
        session.paint(colour).pack()
        assert session.export() - {"meshes.zip"} == {"textures.zip", *["materials.zip"] * is_shared}
        assert len(zipfile.ZipFile(packed / "textures.zip").namelist()) == 2 + is_shared
        reopen(session, tmp_path / "work.blend")
    restore(packed / "meshes.zip", Report(), original=True)
    assert contents(packed) == session.before


def test_a_scene_goes_back_into_its_zip(game, tmp_path):
    nodes = "".join(f'<node name="{n}"><entity name="{n}" meshFile="{n}.mesh"/></node>' for n in ("hero", "other"))
    put(game / "models/level.scene", f'<scene formatVersion="1.1"><nodes>{nodes}</nodes></scene>')
    archive = tmp_path / "packed/level.zip"
    shutil.make_archive(archive.with_suffix(""), "zip", game)
    bpy.ops.import_scene.ogre(filepath=str(archive / "models/level.scene"))
    options = SimpleNamespace(file_format=".mesh")
    assert (path_back_to_scene(bpy.context.selected_objects, "", options), options.file_format) == (
        str(archive),
        ".zip",
    )
    bpy.data.images["skin.png"].pixels[:] = (1, 0, 0, 1) * 16
    bpy.data.objects["hero"].location.x = 5
    for path in (archive / "models/level.scene", archive):
        bpy.data.objects["hero"].location.x += 1
        bpy.ops.export_scene.ogre(filepath=str(path))
        shutil.unpack_archive(archive, unpacked := tmp_path / "unpacked")
        assert contents(unpacked).keys() == contents(game).keys()
        assert f'x="{bpy.data.objects["hero"].location.x:g}"' in (unpacked / "models/level.scene").read_text()
        assert (colour_of(unpacked / SKIN), names_in(unpacked / "models/hero.mesh")) == ([255, 0, 0], ["Hero"])
