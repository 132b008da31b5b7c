"""Exports from several `.blend` files into one folder, and over a game's own files."""

import shutil

import bpy
import pytest

from io_ovmesh.formats.ogre import users
from io_ovmesh.geometry.comparison import differences
from io_ovmesh.model.mesh import Lod
from io_ovmesh.model.skeleton import AnimationLink
from support import objects, samples
from support.folders import BLUE, GREEN, RED, new_file, open_file, prop, rigged, save_as, shown
from support.material_nodes import feed
from support.materials import backups, contents, defined_in, names_in, png, put, quads, script
from support.objects import exported, imported, last_report, select
from support.samples import read


def export_split(folder, **options):
    bpy.ops.export_scene.ogre(filepath=str(folder / "props.mesh"), scope="VISIBLE", split="OBJECT", **options)


def test_a_split_export_leaves_another_models_file_and_keeps_to_its_own(tmp_path):
    prop("Cube", 5)
    export_split(tmp_path)
    new_file()
    cube = prop("Cube", 3)
    export_split(tmp_path)
    assert "Cube.mesh as Cube_2.mesh" in last_report()
    cube.data.vertices[0].co.z = 7
    export_split(tmp_path)
    assert sorted(contents(tmp_path)) == ["Cube.mesh", "Cube_2.mesh", "props.material"]
    assert shown(tmp_path / "Cube.mesh")["triangles"] == 3
    assert read(tmp_path / "Cube_2.mesh").bounds.maximum[1] == 7
    assert not backups(tmp_path)


@pytest.mark.parametrize("how", ["imported", "take over"])
def test_a_split_export_updates_a_file_where_that_is_asked_for(tmp_path, how):
    original = quads(tmp_path / "Cube.mesh", "BaseWhite").read_bytes()
    obj = imported(tmp_path / "Cube.mesh") if how == "imported" else prop("Cube")
    obj.data.vertices[0].co.z = 7
    export_split(tmp_path, take_over=how == "take over")
    assert contents(tmp_path).keys() - {"props.material"} == {"Cube.mesh"}
    assert backups(tmp_path) == [original]


def test_an_export_searches_each_file_once_for_the_users_of_its_skeletons(tmp_path, monkeypatch):
    for number in range(6):
        objects.animate(prop(f"Door{number}"), "location", {0: (0, 0, 0), 12: (0, 0, number + 1)}, f"Open{number}")
    export_split(tmp_path)
    searched, search = [], users._read_folded
    monkeypatch.setattr(users, "_read_folded", lambda path: searched.append(path) or search(path))
    export_split(tmp_path)
    assert len(searched) == len(set(searched)) == 12


def test_a_file_keeps_its_exports_when_it_is_first_saved(tmp_path):
    prop("Cube", colour=RED)
    export_split(tmp_path / "out")
    save_as(tmp_path / "a.blend")
    open_file(tmp_path / "a.blend")
    bpy.data.objects["Cube"].data.vertices[0].co.z = 7
    export_split(tmp_path / "out")
    assert read(tmp_path / "out/Cube.mesh").bounds.maximum[1] == 7
    assert not backups(tmp_path)


def test_a_headless_job_updates_its_material_though_it_never_saves(tmp_path):
    for name in ("A", "B"):
        prop(name).data.materials.append(
            bpy.data.materials.get("M") or prop("C", colour=RED, material="M").active_material
        )
    save_as(tmp_path / "a.blend")
    for colour in (RED, BLUE):
        open_file(tmp_path / "a.blend")
        feed(bpy.data.materials["M"], "Base Color", (*colour, 1))
        for name in ("A", "B"):
            select(bpy.data.objects[name])
            exported(tmp_path / f"out/{name}.mesh")
    assert {name: material.base_colour for name, material in defined_in(tmp_path / "out").items()} == {"M": BLUE}


@pytest.mark.parametrize("second", ["same file", "copy", "other file", "imported"])
@pytest.mark.parametrize("edit", ["shape", "colour", "bones"])
def test_one_scene_never_changes_another(tmp_path, second, edit):
    out = tmp_path / "out"
    rigged(prop("Rock", colour=RED), 2)
    save_as(tmp_path / "a.blend")
    exported(out / "a.scene")
    before = shown(out / "a.scene")
    if second == "copy":
        save_as(tmp_path / "b.blend")
    elif second != "same file":
        new_file()
        imported(out / "a.scene") if second == "imported" else rigged(prop("Rock", colour=RED), 2)
    exported(out / "b.scene")
    assert len(list(out.glob("*.mesh"))) == 1
    rock = next(obj for obj in bpy.data.objects if obj.type == "MESH")
    if edit == "shape":
        rock.modifiers.new("Solid", "SOLIDIFY")
    elif edit == "colour":
        feed(rock.data.materials[0], "Base Color", (*BLUE, 1))
    else:
        with objects.editing(rock.parent) as bones:
            bones["b1"].head.z = 1.25  # At 1.5, an imported bone would have no length, and vanish.
    exported(out / "b.scene")
    assert shown(out / "a.scene") == before
    change = {"shape": {"triangles": 8}, "colour": {"colour": BLUE}, "bones": {"bones": [0, 1.25]}}[edit]
    assert shown(out / "b.scene") == [before[0] | change]


def test_a_scene_does_not_take_over_a_mesh_that_it_only_shared(tmp_path):
    prop("Rock")
    exported(tmp_path / "Rock.mesh")
    new_file()
    rock = prop("Rock")
    assert exported(tmp_path / "a.scene").entities()[0].mesh == "Rock.mesh"
    rock.data.vertices[0].co.z = 7
    assert exported(tmp_path / "a.scene").entities()[0].mesh == "Rock_2.mesh"


def test_a_scene_takes_every_visible_object_unless_selected_is_asked_for(tmp_path):
    prop("A")
    select(prop("B"))
    assert len(exported(tmp_path / "a.scene").nodes) == 2
    assert len(exported(tmp_path / "a.scene", scope="SELECTED").nodes) == 1


def test_a_games_original_is_restored_from_the_report(tmp_path):
    original = quads(tmp_path / "hero.mesh", "BaseWhite").read_bytes()
    prop("Floor")
    exported(tmp_path / "hero.mesh", materials="NONE")
    assert "ovmesh restore" in last_report()
    bpy.ops.wm.ovmesh_restore()
    assert contents(tmp_path) == {"hero.mesh": original}


def test_another_selection_over_our_own_mesh_is_backed_up(tmp_path):
    prop("Hero", 5)
    exported(tmp_path / "hero.mesh")
    hero = (tmp_path / "hero.mesh").read_bytes()
    select(prop("Floor"))
    exported(tmp_path / "hero.mesh")
    assert backups(tmp_path) == [hero]


@pytest.mark.parametrize("target", ["res/models/people/heroes/hero.mesh", "res/models/props/far/new.mesh"])
def test_export_knows_the_search_folders_of_the_import(tmp_path, target):
    mesh = quads(tmp_path / "res/models/people/heroes/hero.mesh", "M")
    put(tmp_path / "res/materials/scripts/people.material", script("M", unit="texture t.png"))
    put(tmp_path / "res/materials/textures/t.png", png(1))
    imported(mesh, search_folders=str(tmp_path / "res"))
    save_as(tmp_path / "a.blend")
    open_file(tmp_path / "a.blend")
    before = contents(tmp_path / "res")
    exported(tmp_path / target)
    assert set(contents(tmp_path / "res")) == {*before, target.removeprefix("res/")}
    select(prop("New", colour=RED, material="Other"))
    bpy.data.materials["M"].name, bpy.data.materials["Other"].name = "Old", "M"
    exported(tmp_path / target)
    assert sorted(defined_in(tmp_path / "res")) == ["M", "M_2"]


def test_an_export_to_elsewhere_takes_along_what_the_search_folders_had(tmp_path):
    put(tmp_path / "game/deep/all.material", script("M", "diffuse 1 0 0"))
    imported(quads(tmp_path / "mod/a.mesh", "M"), search_folders=str(tmp_path / "game"))
    exported(tmp_path / "out/a.mesh")
    assert shown(tmp_path / "out/a.mesh")["colour"] == RED


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({"a.material": script("M", "diffuse 1 0 0")}, {"a.material": script("M", "diffuse 0 0 1")}),
        (
            {"a.material": script("M", unit="texture t.png"), "t.png": png(1)},
            {"b.material": script("M", unit="texture t.png"), "t.png": png(2)},
        ),
    ],
    ids=["colour", "texture"],
)
def test_an_imported_material_does_not_become_its_namesake(tmp_path, ours, theirs):
    for folder, files in (("ours", ours), ("theirs", theirs)):
        for name, content in files.items():
            put(tmp_path / folder / name, content)
        quads(tmp_path / folder / f"{folder}.mesh", "M")
    before = shown(tmp_path / "theirs/theirs.mesh")
    imported(tmp_path / "ours/ours.mesh")
    exported(tmp_path / "theirs/ours.mesh")
    assert shown(tmp_path / "theirs/ours.mesh") == shown(tmp_path / "ours/ours.mesh")
    assert shown(tmp_path / "theirs/theirs.mesh") == before


def test_another_image_of_the_same_name_is_an_edit(tmp_path):
    put(tmp_path / "game/a.material", script("M", unit="texture t.png"))
    put(tmp_path / "game/t.png", png(1))
    imported(quads(tmp_path / "game/a.mesh", "M"))
    bpy.data.images["t.png"].filepath = str(put(tmp_path / "art/t.png", png(2)))
    exported(tmp_path / "game/a.mesh")
    assert shown(tmp_path / "game/a.mesh")["texture"] == png(2)
    assert backups(tmp_path / "game", "t.png") == [png(1)]


def test_namesakes_of_programs_frames_and_aliases_are_not_used(tmp_path):
    program = "fragment_program P glsl { source p.frag }\n"
    body = script("M", "fragment_program_ref P {}", "texture_unit Skin { }", unit="anim_texture f.png 2 1")
    mesh = samples.quad()
    mesh.submeshes[0].material, mesh.submeshes[0].texture_aliases = "M", [("Skin", "skin.png")]
    for folder, level in (("in", 1), ("out", 2)):
        put(tmp_path / folder / "all.material", program + body * (folder == "in"))
        put(tmp_path / folder / "p.frag", f"code {level}")
        for name in ("f_0.png", "f_1.png", "skin.png"):
            put(tmp_path / folder / name, png(level))
    samples.write(mesh, tmp_path / "in/a.mesh")
    imported(tmp_path / "in/a.mesh")
    assert exported(tmp_path / "out/a.mesh").submeshes[0].texture_aliases == [("Skin", "skin_2.png")]
    written = contents(tmp_path / "out")
    assert [written[name] for name in ("f_2_0.png", "f_2_1.png", "skin_2.png")] == [png(1)] * 3
    assert b"fragment_program_ref P_2" in written["a.material"]
    assert b"anim_texture f_2.png 2 1" in written["a.material"]
    assert b"source p_2.frag" in written["a.program"]


def test_a_material_whose_base_is_missing_draws_in_the_game_that_has_it(tmp_path, judge):
    put(tmp_path / "mod/t.png", png(0, 255, 0))
    text = 'import * from "base.material"\nmaterial M : Base\n{\nset_texture_alias Map t.png\nset $light off\n}\n'
    put(tmp_path / "mod/a.material", text)
    imported(quads(tmp_path / "mod/a.mesh", "M"))
    exported(tmp_path / "game/a.mesh")
    select(prop("Other", colour=RED))
    exported(tmp_path / "game/a.mesh.xml")  # It adds to the same script.
    for folder in ("mod", "game"):
        put(
            tmp_path / folder / "base.material", "abstract " + script("Base", "lighting $light", "texture_unit Map { }")
        )
        assert "ScriptCompiler" not in judge.render(tmp_path / folder / "a.mesh", tmp_path / f"{folder}.png").replace(
            "ScriptCompiler - deprecated", ""
        )
    assert (tmp_path / "game.png").read_bytes() == (tmp_path / "mod.png").read_bytes()
    assert defined_in(tmp_path / "game")["M"].base_texture.path.read_bytes() == png(0, 255, 0)


@pytest.mark.parametrize("ours", ["imported", "new"])
def test_a_mesh_gets_its_own_skeleton_beside_another_models(tmp_path, ours):
    for bones, folder in ((5, "o"), (2, "g")):
        new_file()
        rigged(prop("Body"), bones)
        exported(tmp_path / folder / "hero.mesh")
    (tmp_path / "g/boots.mesh").write_bytes((tmp_path / "g/hero.mesh").read_bytes())
    new_file()
    imported(tmp_path / "o/hero.mesh") if ours == "imported" else rigged(prop("Body"), 5)
    exported(tmp_path / "g/hero.mesh")
    assert len(shown(tmp_path / "g/hero.mesh")["bones"]) == 5
    assert len(shown(tmp_path / "g/boots.mesh")["bones"]) == 2


def test_link_only_refuses_a_skeleton_that_lacks_the_bones(tmp_path):
    samples.write(samples.Skeleton(samples.skeleton().bones[:1]), tmp_path / "hero.skeleton")
    rigged(prop("Body"), 3)
    with pytest.raises(RuntimeError, match="needs bone 2"):
        exported(tmp_path / "hero.mesh", skeleton="LINK")


def test_meshes_move_on_to_a_changed_skeleton_one_by_one(tmp_path):
    body, boots = rigged(prop("Body"), 2), prop("Boots")
    boots.parent, boots.parent_type, boots.parent_bone = body.parent, "BONE", "b1"
    body.parent.data.ovmesh.file_name = "hero.skeleton"

    def export(obj):
        select(obj)
        return exported(tmp_path / f"{obj.name}.mesh").skeleton_link

    assert [export(body), export(boots)] == ["hero.skeleton"] * 2
    with objects.editing(body.parent) as bones:
        bones["b1"].head.z = 1.25  # At 1.5, an imported bone would have no length, and vanish.
    assert export(body) == "hero_2.skeleton"
    assert shown(tmp_path / "Boots.mesh")["bones"] == [0, 1]
    objects.animate(body.parent.pose.bones["b1"], "location", {0: (0, 0, 0), 9: (1, 0, 0)}, "Walk")
    assert export(boots) == "hero_2.skeleton"
    assert [clip.name for clip in read(tmp_path / "hero_2.skeleton").clips] == ["Walk"]


def test_namesakes_of_levels_and_borrowed_clips_are_not_used(tmp_path):
    mesh, rig = samples.skinned(), samples.Skeleton(samples.skeleton().bones, links=[AnimationLink("moves.skeleton")])
    mesh.lods = [Lod(10, mesh_name="far.mesh")]
    samples.write_rig(tmp_path / "in", mesh, rig)
    samples.write(samples.skinned(), tmp_path / "in/far.mesh")
    samples.write(samples.skeleton(), tmp_path / "in/moves.skeleton")
    samples.write(samples.quad(), tmp_path / "out/far.mesh")
    samples.write(samples.Skeleton(rig.bones), tmp_path / "out/moves.skeleton")
    before = contents(tmp_path / "out")
    imported(tmp_path / "in/leg.mesh")
    assert exported(tmp_path / "out/leg.mesh").lods[0].mesh_name == "far_2.mesh"
    (link,) = read(tmp_path / "out/leg.skeleton").links
    assert not differences(samples.skeleton(), read(tmp_path / "out" / link.skeleton))
    assert before.items() <= contents(tmp_path / "out").items()


def test_ogre_ignores_the_backups(tmp_path, judge):
    for colour in (RED, GREEN):
        new_file()
        prop("A", colour=colour)
        exported(tmp_path / "a.mesh")
    assert len(backups(tmp_path, "a.material")) == 1
    assert not [path for path in (tmp_path / ".ovmesh").rglob("*") if path.suffix in (".material", ".mesh", ".json")]
    assert "already exists" not in judge.render(tmp_path / "a.mesh", tmp_path / "a.png")
    assert names_in(tmp_path / "a.mesh") == ["Material"]


@pytest.mark.parametrize("copy", ["save as", "startup file"])
def test_a_copy_does_not_own_what_was_exported_before_the_first_save(tmp_path, copy):
    prop("Cube", 5)
    export_split(tmp_path / "out")
    save_as(tmp_path / "a.blend")
    save_as(tmp_path / "b.blend") if copy == "save as" else bpy.ops.wm.read_homefile(filepath=str(tmp_path / "a.blend"))
    bpy.data.objects["Cube"].data.vertices[0].co.z = 7
    export_split(tmp_path / "out")
    assert [read(tmp_path / "out" / name).bounds.maximum[1] for name in ("Cube.mesh", "Cube_2.mesh")] == [0, 7]


def test_a_split_export_backs_up_a_mesh_that_another_files_scene_uses(tmp_path):
    prop("Cube", 5)
    save_as(tmp_path / "a.blend")
    export_split(tmp_path)
    before = (tmp_path / "Cube.mesh").read_bytes()
    put(tmp_path / "b.scene", '<scene><nodes><node><entity meshFile="Cube.mesh"/></node></nodes></scene>')
    export_split(tmp_path)
    assert not backups(tmp_path)
    bpy.data.objects["Cube"].data.vertices[0].co.z = 7
    export_split(tmp_path)
    assert "b.scene (Cube.mesh)" in last_report()
    assert backups(tmp_path) == [before]


def test_a_level_goes_back_over_itself_with_nothing_defined_twice(tmp_path):
    quads(tmp_path / "art/Rock.mesh", "M")
    put(tmp_path / "scripts/all.material", script("M", "diffuse 1 0 0"))
    level = put(
        tmp_path / "levels/a.scene", '<scene><nodes><node><entity meshFile="Rock.mesh"/></node></nodes></scene>'
    )
    imported(level, search_folders=f"{tmp_path / 'art'};{tmp_path / 'scripts'}")
    exported(level, scope="VISIBLE")
    assert sorted(contents(tmp_path)) == ["art/Rock.mesh", "levels/a.scene", "scripts/all.material"]


def test_a_copy_of_a_replaced_mesh_keeps_its_colour(tmp_path):
    prop("A", colour=RED)
    exported(tmp_path / "a.mesh")
    shutil.copy(tmp_path / "a.mesh", tmp_path / "wall.mesh")
    new_file()
    prop("B", colour=BLUE)
    exported(tmp_path / "a.mesh")
    assert [shown(tmp_path / name)["colour"] for name in ("wall.mesh", "a.mesh")] == [RED, BLUE]


def test_a_named_skeleton_does_not_take_the_bones_of_another_rigs_mesh(tmp_path):
    rigged(prop("Hero"), 5)
    exported(tmp_path / "hero.mesh")
    before = contents(tmp_path)
    new_file()
    select(rigged(prop("Dog"), 2, step=3).parent)
    with pytest.raises(RuntimeError, match=r"hero\.mesh needs"):
        exported(tmp_path / "hero.skeleton")
    assert contents(tmp_path) == before
    assert len(exported(tmp_path / "hero.skeleton", take_over=True).bones) == 2


def test_missing_bases_of_one_name_stay_apart(tmp_path):
    for name in "ab":
        put(tmp_path / f"in/{name}/x.material", f'import Base from "{name}.material"\nmaterial {name} : Base\n{{\n}}\n')
        imported(quads(tmp_path / f"in/{name}/x.mesh", name))
    exported(tmp_path / "out/level.scene", scope="VISIBLE")
    texts = [path.read_text() for path in sorted((tmp_path / "out").glob("*.material"))]
    assert [[n for n in "ab" if f'"{n}.material"' in text and f"material {n} :" in text] for text in texts] == [
        ["a"],
        ["b"],
    ]
