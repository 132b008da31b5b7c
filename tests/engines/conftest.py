import bpy
import pytest

from harness.engines import ENGINES


@pytest.fixture
def engine(request):
    """The real engine that the test names: see harness.engines.Engine."""
    if not ENGINES[request.param].is_installed():
        pytest.skip(f"{request.param} is not installed: see docs/testing.md")
    return ENGINES[request.param]


@pytest.fixture
def empty_scene(extension):
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True, load_ui=False)
