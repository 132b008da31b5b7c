import json

import pytest

from io_ovmesh.cli.main import main
from support.materials import contents, png, put, quads, script


@pytest.fixture
def run(capsys):
    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        return status, capsys.readouterr().out

    return run


@pytest.mark.parametrize(
    ("material", "text", "status", "words"),
    [
        ("M", script("M", unit="texture there.png"), 0, "ok"),
        ("M", script("M", unit="texture THERE.png"), 0, "note: the texture 'THERE.png' of 'M' is called there.png"),
        ("M", script("M", unit="texture gone.png"), 1, "fault: the texture 'gone.png' of 'M' is missing"),
        ("M", script("Other", unit="texture gone.png"), 1, "fault: the material 'M' is missing"),
        ("M", None, 0, "note: the material 'M' is missing"),
        ("1 - Default", script("Other"), 0, "note: the material '1 - Default' is missing"),
        ("BaseWhite", script("Other"), 0, "ok"),
    ],
    ids=range(7),
)
def test_check_of_a_mesh(tmp_path, run, material, text, status, words):
    put(tmp_path / "there.png", png(0))
    if text:
        put(tmp_path / "some.material", text)
    result = run("check", quads(tmp_path / "a.mesh", material))
    assert result[0] == status
    assert words in result[1]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (script("M", unit="texture gone.png"), "'gone.png' of 'M' is missing"),
        (script("M", unit="cubic_texture sky.png combinedUVW"), "'sky_up.png' of 'M' is missing"),
        (script("M") * 2, "defined 2 times"),
        (script("M") + "}", "line 11: this } closes nothing"),
        ("\ufeff" + script("M"), "byte-order mark"),
    ],
    ids=range(5),
)
def test_check_of_a_script(tmp_path, run, text, words):
    status, output = run("check", put(tmp_path / "a.material", text))
    assert status == 1
    assert words in output


@pytest.mark.parametrize("name", ["athene", "ninja", "robot", "cube"])
def test_good_real_meshes_pass(corpus, run, name):
    assert run("check", corpus / f"ogre/{name}.mesh")[0] == 0


def test_info(tmp_path, run):
    path = put(tmp_path / "a.material", script("M", "diffuse 1 0.5 0", unit="texture a.png"))
    assert "base: a.png" in run("info", path)[1]
    assert "[1.0, 0.5, 0.0]" in json.dumps(json.loads(run("info", "--json", path)[1]))


def test_convert_brings_all_that_a_material_needs(tmp_path, run):
    needed = {
        "scripts/m.material": 'import B from "base.material"\nmaterial M : B { set $t skin.png }',
        "scripts/base.material": "abstract " + script("B", "fragment_program_ref P {}", unit="texture $t"),
        "programs/p.program": "fragment_program P glsl { source p.frag }",
        "programs/p.frag": '#include "common.glsl"',
        "programs/common.glsl": "",
        "textures/skin.png": "picture",
    }
    for name, text in (needed | {"scripts/other.material": script("Other")}).items():
        put(tmp_path / "in/media/materials" / name, text)
    mesh = quads(tmp_path / "in/media/models/a.mesh", "M")
    assert run("convert", mesh, f"{tmp_path}/out/", "--to", "mesh", "--with-materials")[0] == 0
    copied = contents(tmp_path / "out")
    del copied["a.mesh"]
    assert copied == {name.partition("/")[2]: text.encode() for name, text in needed.items()}
