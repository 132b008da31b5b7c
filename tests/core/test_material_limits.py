"""Material files that expand, and definitions whose base is not at hand."""

import json

import pytest

from io_ovmesh import OvmeshError, Report
from io_ovmesh.files.resource_finder import ResourceFinder
from io_ovmesh.formats.ogre.material.references import from_plain, to_plain
from io_ovmesh.formats.ogre.material.script_index import ScriptIndex
from io_ovmesh.formats.ogre.material.syntax import script_text
from support.materials import put, script
from support.samples import read

DOUBLING = "".join(f"abstract pass P{n + 1} {{\na : P{n} {{ }}\nb : P{n} {{ }} }}\n" for n in range(10))
EXPANDING = {
    "samplers.material.json": json.dumps(
        {
            "samplers": {f"s{n}": {"sampler": [f"s{n + 1}"] * 10} for n in range(9)},
            "pbs": {"M0": {"diffuse": {"sampler": "s0"}}},
        }
    ),
    "bases.material": "abstract pass P0 { }\n"
    + DOUBLING
    + "".join(f"material M{n} : P10 {{ }}\n" for n in range(1500)),
    "frames.material": "".join(script(f"M{n}", unit=f"anim_texture t{n}.png 1000 1") for n in range(500)),
}


@pytest.mark.parametrize("name", EXPANDING)
def test_a_file_that_expands_is_refused_and_costs_no_other(tmp_path, name):
    with pytest.raises(OvmeshError, match="without bounds"):
        read(put(tmp_path / name, EXPANDING[name]))
    put(tmp_path / "good.material", script("Good"))
    assert ScriptIndex(ResourceFinder(Report()), "utf-8").find(("material", "Good"), tmp_path / "a.mesh", Report())


@pytest.mark.slow
def test_many_materials_on_a_large_base_are_within_the_budget(tmp_path):
    base = "abstract " + script("Base", *(f"depth_bias {n}" for n in range(60)), unit="texture $map")
    text = base + "".join(f'material M{n} : Base\n{{\n\tset $map "t{n}.png"\n}}\n' for n in range(2000))
    assert read(put(tmp_path / "a.material", text)).materials[-1].base_texture.name == "t1999.png"


def test_trailing_commas_in_json(tmp_path):
    text = '{"pbs": {"a,}": {"diffuse": {"value": [1, 0, 0, ], }, // last\n}, }, }'
    (material,) = read(put(tmp_path / "a.material.json", text)).materials
    assert material.name == "a,}"
    assert material.base_colour == (1, 0, 0)


BASES = """set $glow "0 1 0"
abstract pass BasePass { ambient $tint }
material Base { technique { pass { diffuse $tint
texture_unit Diffuse { } } } }"""


@pytest.mark.parametrize(
    "body",
    [
        'material M : Base { set $tint "1 0 0"\nset_texture_alias Diffuse a.png }',
        'material Near : Base { set $tint "1 0 0" }\nmaterial M : Near { receive_shadows off }',
        'material M { technique { pass : BasePass { set $tint "0 0 1" } } }',
        "material M { technique { pass { emissive $glow } } }",
    ],
    ids=range(4),
)
def test_what_is_written_without_the_import_means_the_same_beside_it(tmp_path, body):
    text = f'import * from "base.material"\n{body}'
    unresolved = read(put(tmp_path / "mod/a.material", text)).definitions[-1]
    stored = from_plain(json.loads(json.dumps(to_plain(unresolved))))
    for folder, content in (("before", text), ("after", script_text([stored]))):
        put(tmp_path / folder / "base.material", BASES)
        put(tmp_path / folder / "a.material", content)
    assert read(tmp_path / "after/a.material").definitions[-1] == read(tmp_path / "before/a.material").definitions[-1]
