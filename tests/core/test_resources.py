import pytest

from io_ovmesh.files.lookup import ResourceFinder
from io_ovmesh.formats.materials import catalogue
from io_ovmesh.model.report import Report
from support.materials import put, script


@pytest.mark.parametrize(
    "place", ["Media/Models/SKIN.PNG", "Media/Materials/Textures/Skin.png", "Media/textures/people/skin.png"]
)
def test_the_usual_layouts_in_any_case(tmp_path, place):
    file = put(tmp_path / place, "")
    assert ResourceFinder("", Report()).find("C:\\art\\skin.png", tmp_path / "Media/Models/a.mesh") == file


def test_a_subfolder_in_the_name_wins(tmp_path):
    put(tmp_path / "skin.png", "")
    file = put(tmp_path / "Orc/skin.png", "")
    assert ResourceFinder("", Report()).find("orc\\skin.png", tmp_path / "a.mesh") == file


def test_search_folders_and_configurations(tmp_path):
    mesh = tmp_path / "game/data/ships/a.mesh"
    chosen, configured = put(tmp_path / "mine/deep/a.png", ""), put(tmp_path / "game/Art/b.png", "")
    put(tmp_path / "game/bin/resources.cfg", "[General]\r\n#FileSystem=none\r\nFileSystem=..\\art\r\n")
    assert ResourceFinder("", Report()).find("a.png", mesh) is None
    finder = ResourceFinder(str(tmp_path / "mine"), Report())
    assert (finder.find("a.png", mesh), finder.find("b.png", mesh)) == (chosen, configured)


def test_the_nearest_script_wins_and_no_other_is_parsed(tmp_path, monkeypatch):
    for number in range(50):
        put(tmp_path / f"materials/scripts/{number}.material", script(f"M{number}") + script("Shared"))
    put(tmp_path / "models/a.material", script("Shared"))
    own = put(tmp_path / "models/b.material", script("Shared") + script("Name With Blanks"))
    parsed, parse = [], catalogue.parse
    monkeypatch.setattr(catalogue, "parse", lambda *arguments: parsed.append(1) or parse(*arguments))
    scripts = catalogue.Catalogue(ResourceFinder("", Report()), "utf-8")
    for name in ("Shared", "Name With Blanks", "Shared"):
        assert scripts.find(("material", name), tmp_path / "models/b.mesh", Report()).script.path == own
    assert len(parsed) == 1
