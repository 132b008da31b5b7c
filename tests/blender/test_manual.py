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
from io_ovmesh.model.overload_options import OverloadExportOptions, OverloadImportOptions
from io_ovmesh.model.targets import TARGETS
from support import objects, samples

ROOT = Path(__file__).parents[2]
README = ROOT / "README.md"
PAGES = [README, ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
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
    "page", [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))], ids=lambda page: page.name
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


@pytest.mark.parametrize("kind", [ImportOptions, ExportOptions, OverloadImportOptions, OverloadExportOptions])
def test_every_option_is_listed(kind):
    page = (ROOT / "docs" / "options.md").read_text("utf-8")
    for name, _, about in described(kind):
        assert f"| {about.label} | `{name}` |" in page
        assert name == "target" or all(f"`{choice}`" in page for choice in about.choices or ())


def test_every_target_is_listed():
    page = (ROOT / "docs" / "targets.md").read_text("utf-8")
    assert [key for key in TARGETS if f"`{key.lower().replace('_', '-')}`" not in page] == []


def links_of(page):
    """Each link within the project, as a file and an anchor."""
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8"))
    return [((page.parent / file).resolve() if file else page, anchor) for file, anchor in links]


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text("utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    assert [file for file, _ in links_of(page) if not file.exists()] == []
    assert [(file.name, anchor) for file, anchor in links_of(page) if anchor and anchor not in anchors_of(file)] == []


def test_the_readme_links_to_every_page():
    assert {page.resolve() for page in PAGES if page != README} <= {file for file, _ in links_of(README)}


def test_the_architecture_names_files_that_exist():
    paths = re.findall(r"`([\w/]+/(?:\w+\.py)?)`", (ROOT / "docs" / "architecture.md").read_text("utf-8"))
    assert len(paths) > 10
    assert [path for path in paths if not any((top / path).exists() for top in (ROOT, ROOT / "io_ovmesh"))] == []
