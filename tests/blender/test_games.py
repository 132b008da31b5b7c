"""Games as the preferences keep them, and mods in zips."""

import bpy
import pytest

import io_ovmesh
from io_ovmesh.blender.common.kept_games import ADDON, kept_games, preferences
from support import objects, samples
from support.folders import new_file, open_file, save_as
from support.material_nodes import add_node, feed, load, new_material
from support.materials import backups, contents, defined_in, names_in, png, put, quads, script
from support.zips import make_zip, members_of


@pytest.fixture
def add_game():
    addon = bpy.context.preferences.addons.new()
    addon.module = ADDON

    def add(*folders, **settings):
        for folder in folders:
            folder.mkdir(parents=True, exist_ok=True)
        bpy.ops.preferences.ovmesh_add_game(directory=str(folders[0]))
        for folder in folders[1:]:
            bpy.ops.preferences.ovmesh_add_game_folder(directory=str(folder))
        for name, value in settings.items():
            setattr(preferences().games[-1], name, value)

    yield add
    bpy.context.preferences.addons.remove(addon)


@pytest.fixture
def mod(tmp_path):
    """The files of a skinned and textured model."""
    mesh = samples.skinned()
    mesh.submeshes[0].material, mesh.skeleton_link = "Skin", "body.skeleton"
    samples.write(mesh, tmp_path / "loose/body.mesh")
    samples.write(samples.skeleton(), tmp_path / "loose/body.skeleton")
    put(tmp_path / "loose/skin.material", script("Skin", unit="texture skin.png"))
    put(tmp_path / "loose/skin.png", png(9, 9, 9, size=8))
    return contents(tmp_path / "loose")


def active_mesh():
    return next(obj for obj in bpy.context.selected_objects if obj.type == "MESH")


def import_mesh(path, **options):
    objects.imported(path, **options)
    bpy.context.view_layer.update()
    return active_mesh()


def export(obj, path, **options):
    objects.select(obj)
    bpy.ops.export_scene.ogre(filepath=str(path), **options)


def height_in(path):
    return float(samples.read(path).bounds.maximum[1])


def test_an_export_deep_in_a_game_defines_nothing_again(tmp_path):
    put(tmp_path / "game/materials/scripts/people/all.material", script("Skin", unit="texture skin.png"))
    put(tmp_path / "game/art/people/skin.png", png(9))
    mesh = quads(tmp_path / "game/models/a/b/c/hero.mesh", "Skin")
    before = contents(tmp_path / "game")
    export(import_mesh(mesh), tmp_path / "game/models/d/e/f/twin.mesh")
    assert bpy.data.images["skin.png"].size[0] == 4
    assert contents(tmp_path / "game").keys() - before.keys() == {"models/d/e/f/twin.mesh"}


def test_a_game_gives_its_settings_by_place_and_a_given_option_wins(tmp_path, add_game):
    add_game(tmp_path / "game", target="TORCHLIGHT", axes="Z_UP", unit_size=0.1)
    cube = objects.add("cube")
    export(cube, inside := tmp_path / "game/x/a.mesh")
    export(cube, outside := tmp_path / "other/a.mesh")
    export(cube, given := tmp_path / "game/b.mesh", unit_size=1, target="AS_IMPORTED")
    found = [(samples.read(path).version, round(height_in(path))) for path in (inside, outside, given)]
    assert found == [("1.40", 10), ("1.100", 1), ("1.100", 1)]
    assert import_mesh(inside).dimensions.x == pytest.approx(2)
    assert import_mesh(inside, unit_size=1).dimensions.x == pytest.approx(20)
    assert import_mesh(inside, game="none").dimensions.x == pytest.approx(20)
    assert io_ovmesh.to_object(samples.read(inside)).dimensions.x == pytest.approx(2)
    assert io_ovmesh.from_objects([cube], game="game").bounds.maximum[1] == pytest.approx(10)


def test_what_was_imported_before_the_game_was_set_up_goes_back_as_it_came(tmp_path, add_game):
    obj = import_mesh(mesh := quads(tmp_path / "game/a.mesh", "M"))
    add_game(tmp_path / "game", unit_size=0.1, axes="Z_UP")
    add_game(tmp_path / "other", unit_size=0.1)
    export(obj, mesh)
    export(obj, tmp_path / "other/a.mesh")
    assert [height_in(mesh), height_in(tmp_path / "other/a.mesh")] == pytest.approx([1, 10])


def test_a_games_target_leaves_the_games_own_materials(tmp_path, add_game):
    generator = "rtshader_system\n{\nlighting_stage per_pixel\n}"
    put(tmp_path / "game/x/all.material", script("Skin", generator))
    mesh = quads(tmp_path / "game/y/a.mesh", "Skin")
    add_game(tmp_path / "game", target="OGRE_1_9")
    add_game(tmp_path / "other", target="OGRE_1_9")
    before = contents(tmp_path / "game")
    export(obj := import_mesh(mesh), mesh)
    assert [name for name, content in contents(tmp_path / "game").items() if before.get(name) != content] == [
        "y/a.mesh"
    ]
    export(obj, tmp_path / "other/a.mesh")
    assert b"rtshader_system" not in (tmp_path / "other/a.material").read_bytes()


def test_export_again_keeps_to_the_named_game(tmp_path, add_game):
    add_game(tmp_path / "game", target="TORCHLIGHT", unit_size=0.1)
    export(cube := objects.add("cube"), path := tmp_path / "other/a.mesh", game="game")
    cube.scale.z = 2
    bpy.ops.export_scene.ovmesh_again()
    assert (samples.read(path).version, round(height_in(path))) == ("1.40", 20)


def test_a_mod_uses_its_base_games_materials(tmp_path, add_game):
    put(tmp_path / "base/x/all.material", script("Skin", unit="texture skin.png"))
    put(tmp_path / "base/y/skin.png", png(9))
    add_game(tmp_path / "mod", tmp_path / "base")
    export(import_mesh(quads(tmp_path / "mod/a/a.mesh", "Skin")), tmp_path / "mod/b/b.mesh")
    assert bpy.data.images["skin.png"].size[0] == 4
    assert sorted(contents(tmp_path / "mod")) == ["a/a.mesh", "b/b.mesh"]


LAYOUT = 'mesh_folder = "models"\nscript_folder = "materials/scripts"\ntexture_folder = "art"'


def painted_cube(name, image):
    cube, material = objects.add("cube"), new_material(name)
    feed(material, "Base Color", add_node(material, "TexImage", image=load(image)).outputs[0])
    cube.name = cube.data.name = name
    cube.data.materials.append(material)
    return cube


def test_new_files_go_into_the_games_folders_and_are_updated_there(tmp_path):
    game = put(tmp_path / "game/ovmesh.toml", LAYOUT).parent
    cube = painted_cube("Rock", image := put(tmp_path / "work/rock.png", png(1, 1, 1)))
    expected = ["art/rock.png", "materials/scripts/rock.material", "models/cave/rock.mesh", "ovmesh.toml"]
    for level in (1, 2):
        put(image, png(level, 1, 1))
        feed(cube.data.materials[0], "Roughness", level / 4)
        export(cube, game / "models/cave/rock.mesh")
        assert sorted(contents(game)) == expected
        assert (game / "art/rock.png").read_bytes() == image.read_bytes()
        assert defined_in(game)["Rock"].roughness == pytest.approx(level / 4)
    assert backups(game) == []
    new_file()
    export(painted_cube("Rock", put(tmp_path / "other/rock.png", png(7, 7, 7))), game / "models/hill/stone.mesh")
    assert defined_in(game)["Rock"].base_texture.path.read_bytes() == image.read_bytes()
    assert names_in(game / "models/hill/stone.mesh") == ["Rock_2"]


def test_a_scenes_meshes_go_into_the_games_folder(tmp_path):
    game = put(tmp_path / "game/ovmesh.toml", LAYOUT).parent
    cube = painted_cube("Rock", put(tmp_path / "work/rock.png", png(1, 1, 1)))
    for _ in range(2):
        cube.data.vertices[0].co.z += 1
        export(cube, game / "levels/one.scene")
    assert {name.rpartition("/")[0] for name in contents(game)} == {"", "art", "materials/scripts", "models", "levels"}
    assert [name for name in contents(game) if name.endswith(".mesh")] == ["models/Rock.mesh"]
    assert not [issue for issue in io_ovmesh.check(game / "levels/one.scene") if issue.is_fault]


def test_a_failure_in_one_folder_of_the_game_changes_none(tmp_path):
    game = put(tmp_path / "game/ovmesh.toml", LAYOUT).parent
    put(game / "materials", "a file in the way")
    before = contents(game)
    with pytest.raises(RuntimeError, match=r"rock\.material"):
        export(painted_cube("Rock", put(tmp_path / "work/rock.png", png(1, 1, 1))), game / "models/rock.mesh")
    assert contents(game) == before


def test_a_stored_choice_keeps_its_number_when_targets_are_added(tmp_path, add_game):
    add_game(tmp_path / "game")
    properties = preferences().games[0].bl_rna.properties
    assert properties["target"].enum_items["KENSHI"].value == 14618706
    assert properties["axes"].enum_items["Z_UP"].value == 11772417


def test_the_preferences_write_and_read_a_games_file(tmp_path, add_game):
    textures = str(tmp_path / "mod/art")
    add_game(tmp_path / "mod", tmp_path / "base", target="KENSHI", unit_size=0.1, texture_folder=textures)
    assert preferences().games[0].texture_folder == "art"
    before = kept_games()
    bpy.ops.preferences.ovmesh_save_game()
    assert (tmp_path / "mod/ovmesh.toml").read_text().splitlines() == [
        'name = "mod"',
        'folders = [".", "../base"]',
        'target = "kenshi"',
        "unit_size = 0.1",
        'texture_folder = "art"',
    ]
    bpy.ops.preferences.ovmesh_remove_game()
    for _ in range(2):
        bpy.ops.preferences.ovmesh_load_game(filepath=str(tmp_path / "mod/ovmesh.toml"))
    assert kept_games() == before


def test_a_texture_from_a_zip_survives_saving_and_goes_out_again(tmp_path, mod):
    archive = make_zip(tmp_path / "in/mod.zip", mod)
    objects.imported(archive)
    objects.imported(archive / "body.mesh")
    assert list(contents(tmp_path / "in")) == ["mod.zip"]
    assert len(bpy.data.images) == 1
    save_as(tmp_path / "a.blend")
    new_file()
    archive.unlink()
    open_file(tmp_path / "a.blend")
    assert bpy.data.images["skin.png"].size[0] == 8
    export(active_mesh(), tmp_path / "out/body.mesh")
    assert names_in(tmp_path / "out/body.mesh") == ["Skin"]
    assert defined_in(tmp_path / "out")["Skin"].base_texture.path.read_bytes() == mod["skin.png"]


def test_the_names_of_an_old_zip_are_read_in_the_games_encoding(tmp_path):
    name, mesh = "\u77f3\u5934.png", quads(tmp_path / "a.mesh", "M").read_bytes()
    material = script("M", unit=f"texture {name}").encode("gbk")
    archive = make_zip(tmp_path / "in/mod.zip", {"a.mesh": mesh, "a.material": material, "QQQQ.png": png(9)})
    put(archive, archive.read_bytes().replace(b"QQQQ.png", name.encode("gbk")))
    export(import_mesh(archive, name_encoding="gbk"), tmp_path / "out/a.mesh")
    assert bpy.data.images[name].size[0] == 4
    assert (tmp_path / "out" / name).read_bytes() == png(9)
    assert name.encode("gbk") in (tmp_path / "out/a.material").read_bytes()


def test_the_models_of_a_zip_are_chosen_from_its_list(tmp_path, mod):
    archive = make_zip(tmp_path / "mod.zip", mod | {f"x/{name}.mesh": mod["body.mesh"] for name in ("arm", "leg")})
    with pytest.raises(RuntimeError, match=r"holds body.mesh, x/arm.mesh, x/leg.mesh; name one"):
        objects.imported(archive)
    members = [{"name": name, "is_chosen": "x" in name} for name in ("body.mesh", "x/arm.mesh", "x/leg.mesh")]
    objects.imported(archive, members=members)
    assert sorted(mesh.name for mesh in bpy.data.meshes) == ["arm", "leg"]


def test_an_export_into_its_zip_changes_only_the_mesh(tmp_path, mod):
    members = {f"car/{name}": content for name, content in mod.items()} | {"readme.txt": b"mine"}
    before = (archive := make_zip(tmp_path / "game/mod.zip", members)).read_bytes()
    objects.imported(archive)
    active_mesh().data.vertices[0].co.z += 1
    export(active_mesh(), archive)
    after = members_of(archive)
    assert after.keys() == members.keys()
    assert [name for name in after if after[name] != members[name]] == ["car/body.mesh"]
    assert backups(tmp_path / "game") == [before]


def test_ogre_loads_a_zip_of_ours_and_what_lies_next_to_it(tmp_path, mod, judge):
    objects.imported(make_zip(tmp_path / "in/mod.zip", mod))
    for folder in ("game", "again"):
        export(active_mesh(), tmp_path / folder / "new.zip")
    assert contents(tmp_path / "game") == contents(tmp_path / "again")
    new_file()
    objects.imported(tmp_path / "game/new.zip")
    export(active_mesh(), tmp_path / "game/twin.mesh")
    assert sorted(contents(tmp_path / "game")) == ["new.zip", "twin.mesh"]
    loaded = judge.load_game(put(tmp_path / "game/resources.cfg", "Zip=new.zip\nFileSystem=."))
    whole = {"bones": len(samples.skeleton().bones), "textures": [8]}
    assert loaded["meshes"] == {"body.mesh": whole, "twin.mesh": whole}
    assert [line for line in loaded["log"] if "rror" in line] == []
