from contextlib import nullcontext

import bpy
import gpu
import pytest


@pytest.fixture(autouse=True)
def empty_scene(extension):
    """A new, unsaved file with nothing in it."""
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True, load_ui=False)
    # Loading a file takes the window out of the context.
    window = (
        nullcontext()
        if bpy.app.background
        else bpy.context.temp_override(window=bpy.data.window_managers[0].windows[0])
    )
    with window:
        yield


@pytest.fixture(scope="session")
def gpu_context():
    if not bpy.app.background:
        return
    if not hasattr(gpu, "init"):
        pytest.skip("this Blender draws only in a window")
    try:
        gpu.init()
    except SystemError as error:
        pytest.skip(f"this machine has nothing to draw with: {error}")


@pytest.fixture(autouse=True)
def gpu_for_marked_tests(request):
    if request.node.get_closest_marker("gpu"):
        request.getfixturevalue("gpu_context")
