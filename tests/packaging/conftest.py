import os
import shutil
import subprocess

import pytest

from harness import ROOT, blenders

TRIANGLE = """<mesh><submeshes><submesh material="Plain" usesharedvertices="false">
<faces count="1"><face v1="0" v2="1" v3="2"/></faces>
<geometry vertexcount="3"><vertexbuffer positions="true">
<vertex><position x="0" y="0" z="0"/></vertex>
<vertex><position x="1" y="0" z="0"/></vertex>
<vertex><position x="0" y="1" z="0"/></vertex>
</vertexbuffer></geometry>
</submesh></submeshes></mesh>
"""


@pytest.fixture(scope="session")
def run():
    """Runs a command out of the checkout's reach, checks its status, and returns all that it printed."""

    def run_command(command, cwd, status=0, env=os.environ):
        env = {name: value for name, value in env.items() if name != "PYTHONPATH"}
        result = subprocess.run(
            command, cwd=cwd, env=env, capture_output=True, text=True, errors="replace", check=False
        )
        assert result.returncode == status, result.stdout + result.stderr
        return result.stdout + result.stderr

    return run_command


@pytest.fixture(scope="session")
def clone(tmp_path_factory):
    """A copy of the working tree, with what work leaves lying about in one."""
    folder = tmp_path_factory.mktemp("clone") / "io-ovmesh"
    shutil.copytree(ROOT, folder, ignore=shutil.ignore_patterns(".*", "build", "dist", "*.egg-info", "__pycache__"))
    for litter in (".venv/lib/module.py", "build/demo/a.mesh", "dist/a.zip", "io_ovmesh/__pycache__/a.pyc"):
        (folder / litter).parent.mkdir(parents=True)
        (folder / litter).touch()
    return folder


@pytest.fixture(scope="session")
def blender_in(run):
    """Given a folder, returns a function that runs Blender there, in a profile that starts clean."""
    blender = blenders.choose(os.environ.get("OVMESH_BLENDER"))
    if blender.is_wheel:
        pytest.skip("the bpy wheel has no command line")

    def in_folder(folder):
        env = blenders.environment(folder / "profile")
        return lambda *arguments, status=0: run(blender.command(*arguments), folder, status, env)

    return in_folder


@pytest.fixture
def triangle(tmp_path):
    path = tmp_path / "triangle.mesh.xml"
    path.write_text(TRIANGLE)
    return path
