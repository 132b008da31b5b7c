import sys
import unicodedata

import pytest

from io_ovmesh.files.resource_finder import OUTSIDE, WRONG_KIND, ResourceFinder
from io_ovmesh.files.suffixes import IMAGE_SUFFIXES
from io_ovmesh.formats.ogre.material import script_index
from io_ovmesh.formats.overload.project import Assets
from io_ovmesh.model.report import Report
from support.materials import put, script

needs_links = pytest.mark.skipif(sys.platform == "win32", reason="needs links")


def find(reference, beside, *search_folders, report=None):
    return ResourceFinder(Report() if report is None else report, search_folders).find(
        reference, IMAGE_SUFFIXES, beside
    )


@pytest.mark.parametrize(
    "place", ["Media/Models/SKIN.PNG", "Media/Materials/Textures/Skin.png", "Media/textures/people/skin.png"]
)
def test_the_usual_layouts_in_any_case(tmp_path, place):
    file = put(tmp_path / place, "")
    assert find("C:\\art\\skin.png", tmp_path / "Media/Models/a.mesh") == file


def test_a_subfolder_in_the_name_wins(tmp_path):
    put(tmp_path / "skin.png", "")
    file = put(tmp_path / "Orc/skin.png", "")
    assert find("orc\\skin.png", tmp_path / "a.mesh") == file


def test_search_folders_and_configurations(tmp_path):
    mesh = tmp_path / "game/data/ships/a.mesh"
    chosen, configured = put(tmp_path / "mine/deep/a.png", ""), put(tmp_path / "game/Art/b.png", "")
    put(tmp_path / "game/bin/resources.cfg", "[General]\r\n#FileSystem=none\r\nFileSystem=..\\art\r\n")
    assert find("a.png", mesh) is None
    assert find("a.png", mesh, tmp_path / "mine") == chosen
    assert find("b.png", mesh) == configured


def test_the_nearest_script_wins_and_no_other_is_parsed(tmp_path, monkeypatch):
    for number in range(50):
        put(tmp_path / f"materials/scripts/{number}.material", script(f"M{number}") + script("Shared"))
    put(tmp_path / "models/a.material", script("Shared"))
    own = put(tmp_path / "models/b.material", script("Shared") + script("Name With Blanks"))
    parsed, parse = [], script_index.parse
    monkeypatch.setattr(script_index, "parse", lambda *arguments: parsed.append(1) or parse(*arguments))
    scripts = script_index.ScriptIndex(ResourceFinder(Report()), "utf-8")
    for name in ("Shared", "Name With Blanks", "Shared"):
        assert scripts.find(("material", name), tmp_path / "models/b.mesh", Report()).script.path == own
    assert len(parsed) == 1


@pytest.mark.parametrize(
    "line",
    [
        "filesystem=art #1",
        'FILESYSTEM = "art #1"',
        "FileSystem=art #1 ",
        "FileSystem='art #1' ; ours",
        "FileSystem:./art #1",
    ],
)
def test_resources_cfg_as_people_write_it(tmp_path, line):
    file = put(tmp_path / "game/art #1/a.png", "")
    put(tmp_path / "game/resources.cfg", f"\ufeff[General]\r\n{line}\r\n")
    assert find("a.png", tmp_path / "game/data/a.mesh") == file


@pytest.mark.parametrize("comment", [" # art", "\t; art", " // art"])
def test_a_comment_after_an_entry(tmp_path, comment):
    file = put(tmp_path / "game/art/a.png", "")
    put(tmp_path / "game/resources.cfg", f"FileSystem=art{comment}")
    assert find("a.png", tmp_path / "game/data/a.mesh") == file


@pytest.mark.parametrize(("on_disk", "asked"), [("NFD", "NFC"), ("NFC", "NFD")])
def test_decomposed_names(tmp_path, on_disk, asked):
    file = put(tmp_path / unicodedata.normalize(on_disk, "H\u00f6hle/B\u00e4r\u00a0.png"), "")
    assert find(unicodedata.normalize(asked, "h\u00f6hle/b\u00e4r\u00a0.png"), tmp_path / "a.mesh") == file


@pytest.mark.parametrize("space", ["\u00a0", "\u3000", "\u2003"])
def test_a_material_with_another_kind_of_space(tmp_path, space):
    put(tmp_path / "a.material", script(f"Old{space}Wood"))
    scripts = script_index.ScriptIndex(ResourceFinder(Report()), "utf-8")
    assert scripts.find(("material", f"Old{space}Wood"), tmp_path / "a.mesh", Report())


@pytest.mark.parametrize("mods", ["Downloads", "stuff"])
@pytest.mark.parametrize(
    "way",
    [
        "subfolder",
        "dots",
        "absolute entry",
        "relative entry",
        *(pytest.param(w, marks=needs_links) for w in ("link", "folder link")),
    ],
)
def test_a_download_does_not_lead_to_a_private_file_unless_its_folder_is_named(tmp_path, mods, way):
    private, mod = put(tmp_path / "home/photos/me.png", ""), tmp_path / "home" / mods / "mod"
    mod.mkdir(parents=True)
    reference = {"subfolder": "photos/me.png", "dots": "..\\..\\photos\\me.png"}.get(way, "me.png")
    if "entry" in way:
        put(mod / "resources.cfg", f"FileSystem={private.parent if 'absolute' in way else '../../photos'}")
    elif "link" in way:
        (mod / ("me.png" if way == "link" else "textures")).symlink_to(private if way == "link" else private.parent)
    assert find(reference, mod / "a.mesh", report=(report := Report())) is None
    assert list(report) == [(OUTSIDE, str(private), 1)]
    assert find(reference, mod / "a.mesh", private.parent).samefile(private)


def test_the_usual_layouts_end_at_a_personal_folder(tmp_path):
    put(tmp_path / "home/textures/a.png", "")
    sibling = put(tmp_path / "home/Downloads/textures/b.png", "")
    assert find("a.png", tmp_path / "home/Downloads/mod/a.mesh") is None
    assert find("b.png", tmp_path / "home/Downloads/mod/a.mesh") is None
    assert find("b.png", tmp_path / "home/Downloads/models/a.mesh") == sibling


@needs_links
def test_a_reference_leads_only_to_its_kind_of_file(tmp_path):
    (tmp_path / "a.png").symlink_to(put(tmp_path / "keys.txt", ""))
    for name in ("keys.txt", "a.png"):
        assert find(name, tmp_path / "a.mesh", report=(report := Report())) is None
        assert [notice.kind for notice in report] == [WRONG_KIND]


def test_a_network_share_of_a_download_is_not_visited(tmp_path):
    put(tmp_path / "resources.cfg", "FileSystem=//nowhere.invalid/share")
    places = ResourceFinder(report := Report()).places(tmp_path / "a.mesh")
    assert places == [tmp_path]
    assert "Network folders" in report.lines()[0]


def test_an_overload_reference_stays_in_its_project(tmp_path):
    inside = put(tmp_path / "Game/Assets/Textures/a.png", "")
    put(tmp_path / "photos/me.png", "")
    assets = Assets(tmp_path / "Game/Assets", ResourceFinder(Report()))
    assert assets.find("Textures\\..\\textures\\A.png", IMAGE_SUFFIXES) == inside
    assert assets.find("../../photos/me.png", IMAGE_SUFFIXES) is None
