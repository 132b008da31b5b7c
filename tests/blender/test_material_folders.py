"""Exports into folders that hold other things already."""

import bpy
import pytest

import io_ovmesh
from support.material_nodes import export, feed, import_mesh, load, new_material, squares
from support.materials import contents, defined_in, names_in, png, put, quads, script

RED, GREEN, BLUE = (1, 0, 0), (0, 1, 0), (0, 0, 1)
RICH = """sampler S { filtering none }
fragment_program P glsl { source p.frag }
material M { receive_shadows off
technique { pass { depth_bias 2
ambient 0.1 0.2 0.3
texture_unit { texture a.png
scroll_anim 1 0
sampler_ref S } } }
technique { scheme Glow
pass { fragment_program_ref P {}
texture_unit { texture hidden.png } } } }"""

both_formats = pytest.mark.parametrize("kind", ["RTSS", "NEXT"])


def coloured(colour, name="M"):
    return squares(new_material(name, Base_Color=(*colour, 1)))


def recolour(obj, colour):
    feed(obj.data.materials[0], "Base Color", (*colour, 1))


def look_of(path, folder=None):
    return defined_in(folder or path.parent)[names_in(path)[0]]


def start_afresh():
    bpy.data.batch_remove([*bpy.data.objects, *bpy.data.meshes, *bpy.data.materials, *bpy.data.images])


@pytest.fixture
def rich(tmp_path):
    for name, content in {"m.material": RICH, "a.png": png(1), "hidden.png": png(2), "p.frag": "code"}.items():
        put(tmp_path / "in" / name, content)
    return quads(tmp_path / "in/a.mesh", "M")


@both_formats
def test_two_meshes_share_one_definition_and_an_edit_updates_it(tmp_path, kind):
    obj = coloured(RED)
    for name in ("a.mesh", "b.mesh"):
        assert export(obj, tmp_path / name, materials=kind) == ""
    recolour(obj, BLUE)
    assert "a.mesh (M)" in export(obj, tmp_path / "b.mesh", materials=kind)
    assert {name: material.base_colour for name, material in defined_in(tmp_path).items()} == {"M": BLUE}


@both_formats
def test_namesakes_from_other_blend_files_stay_apart(tmp_path, kind):
    for name, colour in (("a.mesh", RED), ("b.mesh", GREEN), ("b.mesh", BLUE)):
        start_afresh()
        export(coloured(colour), tmp_path / name, materials=kind)
    assert [look_of(tmp_path / name).base_colour for name in ("a.mesh", "b.mesh")] == [RED, BLUE]
    assert list(defined_in(tmp_path).keys() - {"M"}) == ["M_2"]


@both_formats
def test_a_script_that_was_edited_by_hand_is_never_replaced(tmp_path, kind):
    obj = coloured(RED)
    export(obj, tmp_path / "a.mesh", materials=kind)
    (path,) = tmp_path.glob("a.material*")
    edited = put(path, path.read_text() + "// mine\n").read_bytes()
    export(obj, tmp_path / "a.mesh", materials=kind)
    assert list(defined_in(tmp_path)) == ["M"]
    recolour(obj, BLUE)
    assert "M as M_2" in export(obj, tmp_path / "a.mesh", materials=kind)
    assert (path.read_bytes(), look_of(tmp_path / "a.mesh").base_colour) == (edited, BLUE)


def test_other_line_ends_are_no_edit_and_a_change_of_engine_moves_the_definition(tmp_path):
    obj = coloured(RED)
    export(obj, tmp_path / "a.mesh")
    put(tmp_path / "a.material", (tmp_path / "a.material").read_bytes().replace(b"\n", b"\r\n"))
    export(obj, tmp_path / "a.mesh", target="OGRE_NEXT")
    assert list(defined_in(tmp_path)) == ["M"]
    assert io_ovmesh.read(tmp_path / "a.material.json").materials[0].base_colour == RED


@pytest.mark.parametrize("place", ["models/A.material", "materials/scripts/all.material"])
@pytest.mark.parametrize("theirs", ["M", "Other"])
def test_someone_elses_script(tmp_path, place, theirs):
    text = script(theirs, "diffuse 0 1 0")
    path = put(tmp_path / place, text)
    export(coloured(RED), tmp_path / "models/a.mesh")
    assert (path.read_text(), look_of(tmp_path / "models/a.mesh", tmp_path).base_colour) == (text, RED)
    assert len({name.casefold() for name in contents(tmp_path)}) == 3


def test_a_built_in_name_is_not_defined_again(tmp_path):
    export(coloured(RED, "BaseWhite"), tmp_path / "a.mesh")
    assert look_of(tmp_path / "a.mesh").name == "BaseWhite_2"


def test_only_our_own_texture_is_replaced(tmp_path):
    source, out = put(tmp_path / "art/wood.png", png(1)), tmp_path / "out"
    put(out / "WOOD.png", png(99))
    obj = squares(new_material("M", Base_Color=load(source)))
    export(obj, out / "a.mesh")
    put(source, png(2))
    export(obj, out / "a.mesh")
    assert {path.name: path.read_bytes() for path in out.glob("*.png")} == {"WOOD.png": png(99), "wood_2.png": png(2)}
    put(out / "wood_2.png", png(98))
    export(obj, out / "a.mesh")
    assert ((out / "wood_2.png").read_bytes(), look_of(out / "a.mesh").base_texture.path.read_bytes()) == (
        png(98),
        png(2),
    )


def test_namesakes_that_differ_only_in_their_pixels_stay_apart(tmp_path):
    for level, targets in ((1, ["out/a.mesh"]), (2, ["elsewhere/b.mesh", "out/b.mesh"])):
        start_afresh()
        obj = squares(new_material("M", Base_Color=load(put(tmp_path / f"{level}/wood.png", png(level)))))
        for target in targets:
            export(obj, tmp_path / target)
    assert [look_of(tmp_path / f"out/{name}.mesh").base_texture.path.read_bytes() for name in "ab"] == [png(1), png(2)]


def test_an_unedited_material_keeps_all_that_blender_cannot_show(tmp_path, rich):
    obj = import_mesh(rich)
    for node in obj.data.materials[0].node_tree.nodes:
        node.location.x += 50
    bpy.ops.file.pack_all()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "saved.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "saved.blend"), load_ui=False)
    assert export(bpy.data.objects[0], tmp_path / "out/a.mesh") == ""
    written = contents(tmp_path / "out")
    assert sorted(written) == ["a.material", "a.mesh", "a.png", "a.program", "hidden.png", "p.frag"]
    assert (
        io_ovmesh.read(tmp_path / "out/a.material").definitions
        == io_ovmesh.read(rich.with_name("m.material")).definitions[2:]
    )
    assert b"sampler S" in written["a.program"]
    assert b"fragment_program P glsl" in written["a.program"]


def test_export_to_where_it_came_from(rich):
    before, obj = contents(rich.parent), import_mesh(rich)
    export(obj, rich)
    assert (sorted(contents(rich.parent)), names_in(rich)) == (sorted(before), ["M"])
    for roughness in (0.3, 0.6):
        feed(obj.data.materials[0], "Roughness", roughness)
        export(obj, rich)
        assert look_of(rich).roughness == pytest.approx(max(roughness, (2 / 130) ** 0.25))
    after = contents(rich.parent)
    assert [name for name in after if after[name] != before.get(name) and name != "a.mesh"] == ["m.material"]
    assert [line for line in after["m.material"].splitlines() if b"specular" not in line] == RICH.encode().splitlines()


def test_a_material_that_was_not_found_gets_a_script_only_once_edited(tmp_path):
    coloured(GREEN)
    obj = import_mesh(quads(tmp_path / "in/a.mesh", "M"))
    export(obj, tmp_path / "out/a.mesh")
    assert (list(contents(tmp_path / "out")), names_in(tmp_path / "out/a.mesh")) == (["a.mesh"], ["M"])
    recolour(obj, RED)
    export(obj, tmp_path / "out/a.mesh")
    assert defined_in(tmp_path / "out")["M"].base_colour == RED
