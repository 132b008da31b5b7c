import random
import sys
from dataclasses import replace

import pytest

import io_ovmesh
from io_ovmesh.cli.main import main
from io_ovmesh.files.game_file import format_game, read_game
from io_ovmesh.files.games import Games
from io_ovmesh.files.resource_finder import ResourceFinder
from io_ovmesh.files.suffixes import IMAGE_SUFFIXES
from io_ovmesh.model.choices import Axes
from io_ovmesh.model.errors import OvmeshError
from io_ovmesh.model.game import Game
from io_ovmesh.model.report import Report
from io_ovmesh.model.skeleton import AnimationLink
from io_ovmesh.model.targets import TARGETS
from support import samples
from support.materials import contents, png, put, quads, script


def convert(*words):
    return main(["convert", *map(str, words), "-j", "1"])


@pytest.mark.parametrize("seed", range(20))
def test_a_written_file_reads_the_same_and_holds_no_path_of_the_machine(tmp_path, seed):
    pick, home = random.Random(seed).choice, tmp_path / "mod"
    game = Game(
        name=pick(['A "B" \\ #1', "\u6e38\u620f \U0001f600", "x = 'y'"]),
        folders=(home, *pick([(), (tmp_path / "base game/d\u00e4ta",)])),
        target=pick(["", *TARGETS]),
        axes=pick(["", *Axes.texts(Axes.AUTO)]),
        unit_size=pick([0.0, 1e-6, 0.1, 1e6]),
        name_encoding=pick(["", "gbk"]),
        script_folder=pick([None, home, home / "materials/scripts"]),
    )
    path = put(home / "ovmesh.toml", format_game(game, home / "ovmesh.toml"))
    assert read_game(path, Report()) == game
    assert tmp_path.name not in path.read_text("utf-8")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("target = kenshi", "line 1"),
        ('target = "doom"', "choose from"),
        ('unit_size = "0,1"', "must be a number"),
        ("unit_size = nan", "must be a number"),
        ("axes = 3", "in quotes"),
        ('folders = ["..\\base"]', "single quotes"),
        ('folders = ["C:\\Games"]', "single quotes"),
        ('name_encoding = "klingon"', "name_encoding"),
        ("a = " + "[" * 5000, "not TOML"),
        ('name = "a"'.encode("utf-16"), "UTF-8"),
        ("#" * 70_000, "at most"),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_a_bad_file_is_refused_with_its_name(tmp_path, text, cause):
    put(tmp_path / "game/ovmesh.toml", text)
    with pytest.raises(OvmeshError, match=f"ovmesh.toml.*{cause}"):
        io_ovmesh.read(tmp_path / "game/a/a.mesh")


def test_an_unknown_setting_is_reported(tmp_path):
    game = read_game(put(tmp_path / "ovmesh.toml", '\ufefftaget = "kenshi"\r\naxes = "z-up"'), report := Report())
    assert game.axes == "Z_UP"
    assert "taget" in report.lines()[0]


def test_the_outputs_game_gives_the_target_and_a_flag_wins(tmp_path):
    file, source = put(tmp_path / "game/ovmesh.toml", 'target = "torchlight"'), tmp_path / "in/a.mesh"
    samples.write(samples.quad(), source)
    cases = [
        ("game/x/a.mesh", (), "1.40"),
        ("game/b.mesh", ("--target", "ogre-1-9"), "1.8"),
        ("game/c.mesh", ("--game", "none"), "1.100"),
        ("out/a.mesh", ("--game", file), "1.40"),
        ("out/b.mesh", (), "1.100"),
    ]
    for output, flags, version in cases:
        assert convert(source, tmp_path / output, *flags) == 0
        assert samples.read(tmp_path / output).version == version
    assert samples.rewritten(samples.quad(), tmp_path / "game/d.mesh").version == "1.40"
    assert samples.rewritten(samples.quad(), tmp_path / "game/e.mesh", target="as_imported").version == "1.100"
    assert samples.rewritten(samples.quad(), tmp_path / "out/c.mesh", game=file.parent).version == "1.40"


def test_names_go_from_one_games_encoding_to_the_others(tmp_path):
    put(tmp_path / "old/ovmesh.toml", 'name_encoding = "gbk"')
    put(tmp_path / "new/ovmesh.toml", 'name_encoding = "utf-8"')
    mesh = samples.quad()
    mesh.submeshes[0].material = name = "\u77f3\u5934"
    samples.write(mesh, source := tmp_path / "old/a.mesh")
    assert samples.read(source).submeshes[0].material == name
    for folder, encoding in (("new", "utf-8"), ("plain", "gbk")):
        assert convert(source, tmp_path / folder / "a.mesh") == 0
        assert name.encode(encoding) in (tmp_path / folder / "a.mesh").read_bytes()


def test_update_sees_a_changed_game(tmp_path):
    samples.write(samples.quad(), source := tmp_path / "in/a.mesh")
    for target, version in (("torchlight", "1.40"), ("ogre-1-9", "1.8")):
        put(tmp_path / "game/ovmesh.toml", f'target = "{target}"\nmesh_folder = "models"')
        assert convert(source, tmp_path / "game", "--update") == 0
        assert samples.read(tmp_path / "game/models/a.mesh").version == version


def test_convert_sorts_what_comes_along_into_the_games_folders(tmp_path):
    put(tmp_path / "in/m.material", script("M", unit="texture a.png"))
    put(tmp_path / "in/a.png", png(1))
    put(tmp_path / "game/ovmesh.toml", 'mesh_folder = "m"\nscript_folder = "s"\ntexture_folder = "t"')
    assert convert(quads(tmp_path / "in/a.mesh", "M"), tmp_path / "game", "--with-materials") == 0
    assert sorted(contents(tmp_path / "game")) == ["m/a.mesh", "ovmesh.toml", "s/m.material", "t/a.png"]


def test_only_a_named_file_leads_outside_its_folder(tmp_path):
    put(tmp_path / "base/x/m.material", script("M", unit="texture a.png"))
    put(tmp_path / "base/y/a.png", png(1))
    file, mesh = put(tmp_path / "mod/ovmesh.toml", 'folders = [".", "../base"]'), quads(tmp_path / "mod/a.mesh", "M")
    assert "is missing" in io_ovmesh.check(mesh, report=(report := Report()))[0].problem
    assert "Load Game File" in report.information()[0]
    assert io_ovmesh.check(mesh, game=file) == []


@pytest.mark.parametrize("folder", ["../other", "/", ".git/hooks", "link"])
def test_a_file_steers_no_write_out_of_its_folder(tmp_path, folder):
    put(tmp_path / "mod/ovmesh.toml", f'folders = ["..", "."]\ntexture_folder = "{folder}"')
    if folder == "link":
        if sys.platform == "win32":
            pytest.skip("needs links")
        (tmp_path / "mod/link").symlink_to(tmp_path)
    assert Games().for_reading(tmp_path / "mod/a.mesh", Report()).folders == (tmp_path / "mod",)
    with pytest.raises(OvmeshError, match=r"texture_folder .* must lie in its folder"):
        Games().for_writing(tmp_path / "mod/a.mesh", Report())


def test_a_file_in_a_personal_folder_is_no_games(tmp_path):
    put(tmp_path / "Downloads/ovmesh.toml", 'target = "kenshi"')
    assert Games().for_writing(tmp_path / "Downloads/mod/a.mesh", Report()) is None


def test_a_mod_lies_over_its_base_game(tmp_path):
    base = Game(name="Base", folders=(tmp_path / "base",), target="KENSHI", unit_size=0.1)
    mod = Game(name="Mod", folders=(tmp_path / "mod", tmp_path / "base"), script_folder=tmp_path / "mod/scripts")
    put(tmp_path / "base/mods/theirs/ovmesh.toml", "unit_size = 2")
    games = Games(kept=[mod, base])
    assert games.for_writing(tmp_path / "base/x/a.mesh", Report()) == base
    assert games.for_writing(tmp_path / "mod/x/a.mesh", Report()) == mod
    assert games.for_reading(tmp_path / "base/mods/theirs/a.mesh", Report()).options() == {
        "target": "KENSHI",
        "unit_size": 2,
    }
    assert Games(kept=[mod]).for_writing(tmp_path / "base/a.mesh", Report()) == replace(mod, script_folder=None)
    put(tmp_path / "base/scripts/skin.png", "")
    own, finder = put(tmp_path / "mod/art/skin.png", ""), ResourceFinder(Report(), game=mod)
    assert finder.find("skin.png", IMAGE_SUFFIXES, tmp_path / "base/scripts/a.material", tmp_path / "mod/a.mesh") == own


def test_clips_are_folded_in_from_a_search_folder(tmp_path):
    samples.write(clips := samples.skeleton(), tmp_path / "library/deep/clips.skeleton")
    samples.write(
        replace(clips, clips=[], links=[AnimationLink("clips.skeleton")]), source := tmp_path / "in/a.skeleton"
    )
    output = tmp_path / "out/a.skeleton"
    assert convert(source, output, "--target", "ogre-next", "--search-folders", tmp_path / "library") == 0
    assert [clip.name for clip in samples.read(output).clips] == [clip.name for clip in clips.clips]
