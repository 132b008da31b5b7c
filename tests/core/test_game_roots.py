import os
import random
import sys

import pytest

from io_ovmesh.files.resource_finder import ResourceFinder
from io_ovmesh.files.suffixes import IMAGE_SUFFIXES
from io_ovmesh.formats.ogre.material.script_index import ScriptIndex
from io_ovmesh.model.report import Report
from support.materials import put, script


def find(reference, beside):
    return ResourceFinder(Report()).find(reference, IMAGE_SUFFIXES, beside)


def make(top, *names):
    return [put(top / name, "") for name in names]


@pytest.mark.parametrize(
    ("mesh", "texture", "sign", "root"),
    [
        ("res/models/a/b/c/a.mesh", "res/gui/icons/t.png", "res/materials/scripts/a.material", "res"),
        ("g/Models/a/b/c/a.mesh", "g/particles/t.png", "g/Materials/a.material", "g"),
        ("g/art/a/b/c/a.mesh", "g/gfx/x/t.png", "g/plugins.cfg", "g"),
        ("g/art/a/b/c/a.mesh", "g/gfx/x/t.png", "g/bin/resources.cfg", "g"),
        ("g/people/a/b/c/a.mesh", "g/textures/x/t.png", "g/materials/scripts/a.material", "g"),
        ("g/data/levels/a/a.mesh", "g/resources/gui/t.png", "g/resources/materials/a.material", "g"),
        ("g/mods/mine/a/b/a.mesh", "g/data/items/t.png", "g/resources.cfg", "g/mods/mine"),
        (
            "workshop/content/1/2/a/b/a.mesh",
            "workshop/content/1/2/c/t.png",
            "workshop/content/1/2/a.mod",
            "workshop/content/1/2",
        ),
    ],
)
def test_a_game_is_found_from_deep_inside(tmp_path, mesh, texture, sign, root):
    mesh, texture, *_ = make(tmp_path, mesh, texture, sign, "g/mods/mine/mine.mod")
    assert find("T.png", mesh) == texture
    assert ResourceFinder(Report()).roots_of(mesh).root == tmp_path / root


@pytest.mark.parametrize(
    "files",
    [
        ("games/one/models/a.mesh", "games/two/textures/t.png", "games/one/materials/a.material"),
        ("games/one/a.mesh", "games/two/t.png", "games/two/resources.cfg", "games/plugins.cfg"),
        ("games/one/a.mesh", "games/two/media/textures/t.png", "games/two/media/models/b.mesh", "games/plugins.cfg"),
        ("g/mods/mine/a.mesh", "g/mods/other/t.png", "g/plugins.cfg"),
        ("mods/game/mine/a.mesh", "mods/game/other/t.png"),
        ("workshop/content/1/2/a.mesh", "workshop/content/1/3/t.png"),
        ("Downloads/models/a/a.mesh", "Downloads/photos/t.png", "Downloads/plugins.cfg"),
        ("home/Downloads/mod/a.mesh", "home/photos/t.png", "home/plugins.cfg"),
        ("OneDrive - Firm/models/a.mesh", "OneDrive - Firm/photos/t.png", "OneDrive - Firm/materials/a.material"),
        ("Dropbox/mod/a.mesh", "Dropbox/photos/t.png", "Dropbox/plugins.cfg"),
        ("art/models/mod/a.mesh", "art/photos/t.png", "art/textures/u.png"),
        ("data/mod/a.mesh", "data/photos/t.png", "data/textures/u.png"),
        ("g/models/a.mesh", "g/.git/t.png", "g/plugins.cfg"),
    ],
)
def test_what_is_not_the_games_stays_out_of_reach(tmp_path, files):
    mesh, texture, *_ = make(tmp_path, *files)
    assert find("t.png", mesh) is None
    assert find(os.path.relpath(texture, mesh.parent), mesh) is None


@pytest.mark.skipif(sys.platform == "win32", reason="needs links")
def test_downloads_is_known_in_any_language(tmp_path, monkeypatch):
    mesh, *_ = make(tmp_path / "Загрузки", "mod/a.mesh", "photos/t.png", "plugins.cfg")
    assert find("t.png", mesh)
    put(tmp_path / ".config/user-dirs.dirs", 'XDG_DOWNLOAD_DIR="$HOME/Загрузки"\n')
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    assert find("t.png", mesh) is None


@pytest.mark.skipif(sys.platform == "win32", reason="needs links")
def test_a_game_may_be_reached_by_a_link_but_holds_none(tmp_path):
    make(tmp_path, "disk/g/plugins.cfg", "disk/g/gfx/t.png", "disk/g/a/b/c/a.mesh", "photos/me.png")
    (tmp_path / "link").symlink_to(tmp_path / "disk/g")
    (tmp_path / "disk/g/more").symlink_to(tmp_path / "photos")
    assert find("t.png", tmp_path / "link/a/b/c/a.mesh") == tmp_path / "link/gfx/t.png"
    assert find("more/me.png", tmp_path / "link/a/b/c/a.mesh") is None


@pytest.mark.parametrize("seed", range(5))
def test_the_nearest_definition_wins(tmp_path, seed):
    put(tmp_path / "g/plugins.cfg", "")
    depths = random.Random(seed).sample(range(5), 3)
    scripts = {depth: put(tmp_path.joinpath("g", *"x" * depth, "side/s.material"), script("M")) for depth in depths}
    mesh = put(tmp_path.joinpath("g", *"x" * 5, "a.mesh"), "")
    found = ScriptIndex(ResourceFinder(Report()), "utf-8").find(("material", "M"), mesh, Report())
    assert found.script.path == scripts[max(depths)]


def test_each_folder_is_listed_once_for_all_meshes(tmp_path, monkeypatch):
    meshes = make(tmp_path, *(f"g/models/{number}/a.mesh" for number in range(30)))
    make(tmp_path, "g/materials/a.material")
    listed, scandir, finder = [], os.scandir, ResourceFinder(Report())
    monkeypatch.setattr(os, "scandir", lambda folder: listed.append(folder) or scandir(folder))
    for mesh in meshes:
        assert finder.find("missing.png", IMAGE_SUFFIXES, mesh) is None
        assert sorted(finder.with_suffix(".mesh", mesh)) == sorted(meshes)
    assert len(listed) == len(set(listed))
