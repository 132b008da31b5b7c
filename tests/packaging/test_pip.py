import shutil
import sys
import zipfile

import pytest

from harness.packages import venv_program


@pytest.fixture(scope="module")
def wheel(run, clone, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    source = shutil.copytree(clone, folder / "source")  # setuptools writes into it
    run([sys.executable, "-m", "pip", "wheel", "--no-deps", source], folder)
    return next(folder.glob("*.whl"))


@pytest.fixture
def git_url(run, clone, tmp_path):
    git = shutil.which("git") or pytest.skip("git is not installed")
    repository = shutil.copytree(clone, tmp_path / "repository")
    author = ["-c", "user.name=test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"]
    for arguments in (["init"], ["add", "."], [*author, "commit", "-m", "Test"]):
        run([git, *arguments], repository)
    return f"git+{repository.as_uri()}"


def test_wheel_holds_only_the_typed_package(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = [name for name in archive.namelist() if ".dist-info/" not in name]
    assert {name.split("/")[0] for name in names} == {"io_ovmesh"}
    assert "io_ovmesh/py.typed" in names


@pytest.mark.parametrize("source", ["wheel", "git_url"])
def test_install_gives_a_working_command_and_library(source, request, run, triangle, tmp_path):
    venv = tmp_path / "venv"
    python, ovmesh = venv_program("python", venv), venv_program("ovmesh", venv)
    run([sys.executable, "-m", "venv", "--without-pip", venv], tmp_path)
    run(
        [sys.executable, "-m", "pip", "--python", python, "install", "--no-compile", request.getfixturevalue(source)],
        tmp_path,
    )

    run([ovmesh, "convert", triangle], tmp_path)

    assert "1.100" in run([ovmesh, "info", "triangle.mesh"], tmp_path)
    assert "1.100" in run([python, "-m", "io_ovmesh", "info", "triangle.mesh"], tmp_path)
    count = "import io_ovmesh; print(len(io_ovmesh.engine_meshes(io_ovmesh.read('triangle.mesh'))))"
    assert run([python, "-c", count], tmp_path).strip() == "1"
