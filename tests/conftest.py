import os
import shutil
import subprocess
import sys
from pathlib import Path

import hypothesis
import pytest

from harness.judge import find_judge

hypothesis.settings.register_profile(
    "repeatable",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
    suppress_health_check=[hypothesis.HealthCheck.too_slow],
)
hypothesis.settings.load_profile("repeatable")

collect_ignore = ["processes", "packaging"] if "bpy" in sys.modules else ["blender", "engines"]


@pytest.fixture(scope="session")
def extension():
    from io_ovmesh.blender import registration

    registration.register()
    yield
    registration.unregister()


@pytest.fixture(scope="session")
def corpus():
    """A folder of real files from games and tools, which cannot be shipped."""
    if not (folder := os.environ.get("OVMESH_CORPUS")):
        pytest.skip("OVMESH_CORPUS is not set")
    return Path(folder).resolve(strict=True)


@pytest.fixture(scope="session")
def judge():
    """The real Ogre 14: see harness.judge.Judge."""
    return find_judge() or pytest.skip("Ogre 14's Python bindings are not installed")


@pytest.fixture(scope="session")
def ogre_converter(tmp_path_factory):
    """Runs Ogre's own OgreXMLConverter from one file to another."""
    program = shutil.which("OgreXMLConverter") or pytest.skip("OgreXMLConverter is not installed")
    log = tmp_path_factory.mktemp("ogre_converter") / "converter.log"

    def convert(source, target):
        command = [program, "-q", "-log", log, source, target]
        result = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
        # It reports some failures only by writing nothing.
        if result.returncode or not Path(target).exists():
            pytest.fail(f"OgreXMLConverter refuses {source}:\n{result.stdout}{result.stderr}")

    return convert
