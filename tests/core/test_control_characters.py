"""No name can steer the terminal, or fake a line of output."""

import json
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from io_ovmesh.cli.main import main
from io_ovmesh.model.errors import legible
from support import samples

CONTROLS = "\x07\x08\x1b\r\x7f\x9b\u202e\u2066\u2028"
NAME = f"a{CONTROLS}b"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    mesh = samples.posed()
    mesh.skeleton_link = mesh.submeshes[0].material = mesh.submeshes[0].name = mesh.poses[0].name = NAME
    samples.write(mesh, tmp_path / "a.mesh")
    samples.write(samples.quad(), tmp_path / "b.mesh")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.usefixtures("folder")
@pytest.mark.parametrize("flags", [[], ["--json"]])
@pytest.mark.parametrize(
    "words",
    [
        ["info", "a.mesh"],
        ["check", "a.mesh"],
        ["diff", "a.mesh", "b.mesh"],
        ["convert", "a.mesh", "out/"],
        ["convert", "a.mesh", "a.mesh.xml"],
        ["diff", "a.mesh", f"{NAME}.mesh"],
    ],
)
def test_no_verb_prints_them(words, flags, capsys):
    main([*words, *flags])
    assert set("".join(capsys.readouterr())) & set(CONTROLS) == set()


def test_wrong_usage_does_not_print_them(capsys):
    with pytest.raises(SystemExit):
        main(["diff", "a", "b", NAME])
    assert legible(NAME) in capsys.readouterr().err


@pytest.mark.usefixtures("folder")
def test_json_holds_the_name_itself(capsys):
    main(["info", "a.mesh", "--json"])
    assert json.loads(capsys.readouterr().out)["skeleton"] == NAME


def test_a_line_break_in_a_name_starts_no_line(tmp_path, capsys):
    mesh = samples.quad()
    mesh.skeleton_link = "a\nb.mesh: ok"
    samples.write(mesh, tmp_path / "a.mesh.xml")
    main(["info", str(tmp_path / "a.mesh.xml")])
    assert r"  skeleton: a\nb.mesh: ok" in capsys.readouterr().out.splitlines()


def test_other_characters_stay():
    assert legible("Меч\u3000剣\xa0a\\b") == "Меч\u3000剣\xa0a\\b"


@given(st.text())
def test_legible_text_holds_no_control_character(text):
    assert [character for character in legible(text) if unicodedata.category(character) in ("Cc", "Zl", "Zp")] == []
