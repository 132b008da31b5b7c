import json
import math
import time
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

import io_ovmesh
from io_ovmesh import OvmeshError
from io_ovmesh.formats.ogre.material import values
from io_ovmesh.formats.ogre.material.syntax import is_writable
from io_ovmesh.model.material import Material, MaterialLibrary, Texture, to_linear
from io_ovmesh.model.report import Report
from support.materials import put, script


def read(folder, text, name="a.material", **options):
    report = Report()
    library = io_ovmesh.read(put(folder / name, text), report=report, **options)
    return {material.name: material for material in library.materials}, "\n".join(report.lines(None))


def test_fixed_function_settings(tmp_path):
    lines = ("diffuse 1 0.5 0 0.25", "specular 0.4 0.4 0.4 1 30", "scene_blend alpha_blend", "cull_hardware none")
    unit = "texture a.dds 2d 4\ntex_coord_set 1\ntex_address_mode mirror\nfiltering none"
    materials, report = read(tmp_path, script("M", *lines, unit=unit))
    texture = Texture("a.dds", uv_set=1, wrap="mirror", nearest=True)
    assert materials["M"] == Material(
        "M", (1, to_linear(0.5), 0), texture, alpha=0.25, alpha_texture=replace(texture, channel="A"),
        alpha_mode="BLEND", blends_with_depth=True, roughness=0.5, specular=0.4, two_sided=True,
    )  # fmt: skip
    assert not report


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ('material "a b:{\\"c" { technique { pass { diffuse 1 0 0 } } }', 'a b:{"c'),
        ("\ufeff" + script("a//b", "diffuse 1 0 0 // red"), "a//b"),
        ("/* material x {\n */" + script("A", "diffuse /* not 0 */ 1 0 0").replace("\n", "\r"), "A"),
        (b"// \xc4\xe3\xba\xc3 \xff\n" + script("A", "diffuse\t1.0f 0 0").encode(), "A"),
        ("/* material x */ " + script("A", "diffuse 1 0 0"), "A"),
        ("material A:B{}\nabstract " + script("B", "diffuse 1 0 0"), "A"),
        ('set $c "1 0 0"\n' + script("A", "diffuse $c"), "A"),
        ("abstract pass P { diffuse $c 0 0 }\nmaterial A {\nset $c 1\ntechnique { pass : P {} } }", "A"),
    ],
)
def test_spellings_of_a_red_material(tmp_path, text, name):
    materials, report = read(tmp_path, text)
    assert {key: material.base_colour for key, material in materials.items()} == {name: (1, 0, 0)}
    assert not report


def test_children_merge_by_name_wildcard_and_order(tmp_path):
    text = """abstract material B { technique { pass { diffuse 0 1 0
        texture_unit first { texture a.png }
        texture_unit second { texture b.png } } } }
    material M : B { technique { pass { texture_unit * { tex_coord_set 2 } } } }
    material N : B { technique { pass { texture_unit second { texture c.png } } } }"""
    materials, _ = read(tmp_path, text)
    assert list(materials["M"].textures().values()) == [Texture("a.png", uv_set=2), Texture("b.png", uv_set=2)]
    assert [texture.name for texture in materials["N"].textures().values()] == ["a.png", "c.png"]
    assert materials["N"].base_colour == (0, 1, 0)


def test_imports_aliases_and_variables_across_files(tmp_path):
    put(tmp_path / "Base.MATERIAL", "abstract " + script("B", "set $c 0", "diffuse $c 0 1", unit="texture_alias map"))
    text = 'import * from "base.material"\nmaterial M : B {\nset_texture_alias map "my skin.png"\n'
    materials, report = read(tmp_path, text + "technique { pass { set $c 1 } } }")
    assert (materials["M"].base_colour, materials["M"].base_texture.name, report) == ((1, 0, 1), "my skin.png", "")


def test_shader_textures_are_told_by_their_names(tmp_path):
    units = [f"texture_unit {unit} {{ texture {unit}.dds }}" for unit in ("specularMap", "normalMap", "diffuseMap")]
    materials, _ = read(tmp_path, script("M", "fragment_program_ref P {}", *units))
    assert {role: texture.name for role, texture in materials["M"].textures().items()} == {
        "base": "diffuseMap.dds",
        "normal": "normalMap.dds",
    }


@pytest.mark.parametrize(
    ("broken", "words"),
    [
        ("material B\n{\ntechnique\n{\n}\n", "line 11: material 'B' lacks a closing brace"),
        ("material B\n{\n}\n}\n", "line 14: this } closes nothing"),
        ("material B : Nowhere\n{\n}\n", "line 11: the base 'Nowhere' was not found"),
        ("material B : B\n{\n}\n", "line 11: 'B' was left out: 'B' inherits from itself"),
        ('material B\n{\nset $a "$a"\nx $a\n}\n', "line 11: 'B' was left out: the variable $a refers to itself"),
        ('material B\n{\nx "open\n}\n', "line 13: a quote is never closed"),
    ],
)
def test_a_broken_material_costs_a_warning_with_its_line(tmp_path, broken, words):
    materials, report = read(tmp_path, script("A", "diffuse 1 0 0") + broken + script("C", "diffuse 0 0 1"))
    assert (materials["A"].base_colour, materials["C"].base_colour) == ((1, 0, 0), (0, 0, 1))
    assert words in report


def test_definitions_that_multiply_are_left_out_quickly(tmp_path):
    passes = "".join(f"abstract pass p{n + 1} {{\na : p{n} {{}}\nb : p{n} {{}}\n}}\n" for n in range(40))
    variables = "".join(f'set $v{n + 1} "$v{n} $v{n} $v{n}"\n' for n in range(30))
    text = f"abstract pass p0 {{}}\n{passes}material A : p40 {{}}\nset $v0 1\n{variables}material B {{ x $v30 }}\n"
    start = time.process_time()
    materials, report = read(tmp_path, text + script("C"))
    assert (list(materials), report.count("without bounds")) == (["C"], 2)
    assert time.process_time() - start < 3


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("a.material", 'import * from "b.material"', "cycle: a.material > b.material > a.material"),
        ("a.material", "a {\n" * 10_000, "line 32: braces are nested"),
        ("a.material", script("A").encode("utf-16"), "save it as UTF-8"),
        ("a.material", "Dear reader,\nthis is a letter.", "line 1: this is no material script"),
        ("a.material.json", '{\n/* a\n*/ "pbs": {,}}', "line 3: this is not valid JSON"),
        ("a.material.json", "[" * 100_000, "nested"),
        ("a.material.json", '{"pbs": {"\\ud800": {}}}', "not valid JSON"),
        ("a.material.json", "[]", "no material file"),
    ],
    ids=range(8),
)
def test_refusals(tmp_path, name, text, words):
    put(tmp_path / "b.material", 'import * from "a.material"')
    with pytest.raises(OvmeshError, match=words):
        read(tmp_path, text, name)


def test_json_with_comments(tmp_path):
    text = """{ // "pbs": 1
    "samplers": {"s": {"u": "mirror"}}, "macroblocks": {"m": {"cull_mode": "none"}}, /* a block */
    "pbs": {"a//b": {"workflow": "metallic", "macroblock": ["m", "m"], "alpha_test": ["greater", 0.3],
        "diffuse": {"value": [1, 0.5, 0], "texture": ["d.png", "alias"], "sampler": "s", "uv": 1},
        "metallness": {"value": 0.75}, "roughness": {"value": 0.25, "texture": "r.png"}, "normal": 7}}}"""
    base = Texture("d.png", uv_set=1, wrap="mirror")
    assert read(tmp_path, text, "a.material.json")[0]["a//b"] == Material(
        "a//b", (1, 0.5, 0), base, alpha_texture=replace(base, channel="A"), alpha_mode="CLIP", alpha_threshold=0.3,
        metallic=0.75, roughness=0.25, roughness_texture=Texture("r.png", channel="R", wrap="clamp"), two_sided=True,
    )  # fmt: skip


def test_every_script_of_the_corpus_reads_and_keeps_its_meaning(corpus, tmp_path):
    paths = [*corpus.rglob("*.material"), *corpus.rglob("*.material.json")]
    assert len(paths) > 100
    for number, path in enumerate(paths):
        library, copy = io_ovmesh.read(path, report=Report()), tmp_path / str(number) / path.name
        io_ovmesh.write(library, copy, report=Report())
        assert copy.read_bytes() == path.read_bytes().removeprefix(b"\xef\xbb\xbf")
        # A change has it written from the definitions.
        library.materials.append(Material("added"))
        io_ovmesh.write(library, copy, report=Report())
        again = io_ovmesh.read(copy, report=Report()).definitions
        assert [d for d in library.definitions if d not in again] == [], path


names = st.text(st.characters(codec="utf-8"), min_size=1, max_size=12).filter(is_writable)
shares = st.integers(0, 100).map(lambda number: number / 100)
colours = st.tuples(shares, shares, shares)
textures = st.builds(
    Texture, names.map("{}.png".format).filter(is_writable), uv_set=st.integers(0, 3), nearest=st.booleans(),
    wrap=st.sampled_from(["wrap", "clamp", "mirror", "border"]),
)  # fmt: skip
materials = st.builds(
    Material, names, colours, st.none() | textures, metallic=shares, roughness=shares.map(lambda r: max(r, 0.02)),
    normal_texture=st.none() | textures, emission=colours, two_sided=st.booleans(),
    alpha_mode=st.sampled_from(["OPAQUE", "ADD"]),
)  # fmt: skip


@pytest.mark.parametrize("suffix", [".material", ".material.json"])
@given(material=materials)
def test_what_is_written_reads_the_same(tmp_path_factory, suffix, material):
    path = tmp_path_factory.mktemp("written") / f"a{suffix}"
    io_ovmesh.write(MaterialLibrary([material]), path)
    (again,) = io_ovmesh.read(path).materials
    assert again.base_colour == pytest.approx(material.base_colour, abs=1e-5)
    assert replace(again, base_colour=material.base_colour, alpha_texture=None) == material


@given(st.tuples(*[st.floats(0.1, 8)] * 2), st.floats(-math.pi, math.pi), st.tuples(*[st.floats(-2, 2)] * 2))
def test_texture_transforms_go_there_and_back(scale, rotation, offset):
    written = values.script_transform(scale, rotation, offset)
    again = values.model_transform(written[:2], written[2:4], written[4])
    assert (*again[0], again[1], *again[2]) == pytest.approx((*scale, rotation, *offset), abs=1e-9)


WORDS = [
    *("material", "technique", "pass", "texture_unit", "texture", "diffuse", "abstract", "import", "from", "set", "$a"),
    *(":", "*", "{", "}", "\n", '"', "/*", "*/", "//", "1", "0", "1e999", "A", "B", "hlms", "rtshader_system", "scale"),
    *("lighting_stage", "normal_map", "anim_texture", "set_texture_alias", "colour_op_ex", "src_manual"),
]
json_keys = st.sampled_from(["diffuse", "value", "texture", "sampler", "u", "uv", "alpha_test", "macroblock", "mode"])
json_values = st.recursive(
    st.none() | st.floats() | json_keys, lambda inner: st.lists(inner) | st.dictionaries(json_keys, inner)
)


@given(st.lists(st.sampled_from(WORDS), max_size=40))
def test_nonsense_spares_the_material_before_it(tmp_path_factory, words):
    text = script("Good", "diffuse 1 0 0") + "material B { technique { pass { " + " ".join(words)
    assert read(tmp_path_factory.mktemp("nonsense"), text)[0]["Good"].base_colour == (1, 0, 0)


@given(st.dictionaries(json_keys, json_values))
def test_json_values_of_the_wrong_type_are_ignored(tmp_path_factory, fields):
    text = json.dumps({"pbs": {"A": fields}, "unlit": {"B": fields}})
    assert list(read(tmp_path_factory.mktemp("wrong"), text, "a.material.json")[0]) == ["A", "B"]
