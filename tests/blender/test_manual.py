"""The manual's examples run, and its tables and links are complete."""

import re
import shlex
from pathlib import Path

import bpy
import pytest

import io_ovmesh
from io_ovmesh.blender.cli.command import run_command
from io_ovmesh.model.option_fields import described
from io_ovmesh.model.options import ExportOptions, ImportOptions
from io_ovmesh.model.targets import TARGETS
from support import objects, samples

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```", re.MULTILINE | re.DOTALL)
OUR_COMMAND = re.compile(r"^(?:blender --command )?ovmesh (?!preview)(.*)", re.MULTILINE)


@pytest.fixture
def files_of_the_examples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    mesh = samples.skinned()
    mesh.skeleton_link = "robot.skeleton"
    for folder in (tmp_path, tmp_path / "mod", tmp_path / "old_mod"):
        for name in ("robot", "ninja"):
            samples.write(mesh, folder / f"{name}.mesh")
        samples.write(samples.skeleton(), folder / "robot.skeleton")
    (tmp_path / "robot.material").write_text("material Skin { technique { pass { diffuse 1 0 0 } } }")
    (tmp_path / "Game" / "Assets").mkdir(parents=True)
    (tmp_path / "Game" / "Game.ovproject").touch()
    objects.add("cube")
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "level.blend"), copy=True)
    bpy.ops.export_scene.fbx(filepath=str(tmp_path / "hero.fbx"))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::io_ovmesh.OvmeshWarning")
@pytest.mark.usefixtures("files_of_the_examples")
@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```" in page.read_text("utf-8")], ids=lambda page: page.name
)
def test_examples_run(page):
    ran = 0
    for language, block in BLOCK.findall(page.read_text("utf-8")):
        if language == "python":
            exec(block, {"io_ovmesh": io_ovmesh, "bpy": bpy})
            ran += 1
        for line in OUR_COMMAND.findall(block):
            assert run_command(shlex.split(line, comments=True)) == 0, line
            ran += 1
    assert ran


def test_every_option_and_target_is_listed():
    options, targets = ((ROOT / "docs" / name).read_text("utf-8") for name in ("options.md", "targets.md"))
    for name, _, about in (*described(ImportOptions), *described(ExportOptions)):
        assert f"| {about.label} | `{name}` |" in options
        assert name == "target" or all(f"`{choice}`" in options for choice in about.choices or ())
    assert all(f"`{key.lower().replace('_', '-')}`" in targets for key in TARGETS)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
    assert page == PAGES[0] or f"docs/{page.name}" in PAGES[0].read_text("utf-8")
