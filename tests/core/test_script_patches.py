"""One material changes in the text of its script, and nothing else does."""

import random
from dataclasses import replace

import pytest

from io_ovmesh.files.resource_finder import ResourceFinder
from io_ovmesh.formats.ogre.material.changes import is_same
from io_ovmesh.formats.ogre.material.definition_edits import with_edits
from io_ovmesh.formats.ogre.material.references import with_files
from io_ovmesh.formats.ogre.material.script_index import ScriptIndex
from io_ovmesh.formats.ogre.material.script_patch import patch_script
from io_ovmesh.formats.ogre.material.to_material import read_definition
from io_ovmesh.formats.ogre.material.truck import managed_lines, to_definition
from io_ovmesh.model.report import Report

LINES = ("diffuse 0.5 0.5 0.5", "diffuse $tint", "ambient 1 1 1", "cull_hardware none", "depth_bias 1 // why")


def random_material(chance, head, is_base):
    def block(keyword, number, *body):
        return (
            f"{keyword} {chance.choice(['', '', f'n{number}'])}\n{{\n" + "".join(f"\t{line}\n" for line in body) + "}"
        )

    def one_pass(number):
        unit = [block("texture_unit", 0, "texture a.png")] if is_base or chance.random() < 0.3 else []
        return block("pass", number, *chance.sample(LINES, chance.randint(0, 2)), *unit)

    counts = (chance.randint(int(is_base), 2) for _ in range(chance.randint(int(is_base), 2)))
    techniques = [block("technique", n, *map(one_pass, range(count))) for n, count in enumerate(counts)]
    return "\n".join([head, "{", 'set $tint "0.1 0.2 0.3"', *techniques, "}\n"])


@pytest.mark.parametrize("seed", range(4))
def test_any_inheritance_takes_an_edit(tmp_path, seed):
    chance, index = random.Random(seed), ScriptIndex(ResourceFinder(Report()), "utf-8")

    def resolve(text):
        return index.resolve_content(("material", "M"), tmp_path / "a.material", text.encode())

    for _ in range(15):
        end = chance.choice(["\n", "\r\n"])
        start = (random_material(chance, "material Base", True) + "material M : Base").replace("\n", end)
        rest = f"/* next */{end}material N : Base {{}}"
        text = start + random_material(chance, "", False).replace("\n", end) + rest
        look = read_definition(old := resolve(text))
        edited = with_edits(old, look, replace(look, base_colour=(1, 0, 0), two_sided=not look.two_sided), False)
        wanted = with_files(edited or old, {"a.png": "b.png"})
        patched = patch_script(text, wanted, resolve)
        assert patched, text
        assert is_same(resolve(patched), wanted)
        assert (patched.startswith(start), patched.endswith(rest)) == (True, True)
        assert patched.count("\n") == patched.count(end)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Car\nManagedMaterials\n  a, mesh_standard, a.dds, s.dds", {"a": ["a.dds", "s.dds"]}),
        ("Car\r\nmanagedmaterials\r\na\tflexmesh_standard\ta.dds\t-\ts.dds ; x.dds\r\n", {"a": ["a.dds", "s.dds"]}),
        ("Car\nmanagedmaterials\n;a mesh_standard a.dds\n//b mesh_standard b.dds\nc glass c.dds\nd mesh_standard", {}),
        ("Car\nmanagedmaterials\ncomment\na mesh_standard a.dds\nend_comment\nb mesh_standard b.dds", {"b": ["b.dds"]}),
        ("Car\na mesh_standard a.dds", {}),
    ],
)
def test_managed_materials_are_read_as_the_game_reads_them(text, expected):
    definitions = map(to_definition, managed_lines(text))
    assert {d.name: [line.name for line in d.walk() if line.keyword == "texture"] for d in definitions} == expected
