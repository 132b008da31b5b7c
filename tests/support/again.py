"""Exports again, and tells which files that touches."""

import bpy

from io_ovmesh.blender.exporter.reuse.cache import RESULTS
from io_ovmesh.textures.cache import ENCODED
from support.materials import contents
from support.objects import last_report


def export(path, **options):
    operator = bpy.ops.export_scene.overload if path.suffix == ".ovscene" else bpy.ops.export_scene.ogre
    assert operator(filepath=str(path), scope="VISIBLE", bake_size=8, **options) == {"FINISHED"}


def again():
    assert bpy.ops.export_scene.ovmesh_again() == {"FINISHED"}


def stamps(folder):
    return {name: ((folder / name).stat().st_mtime_ns, (folder / name).stat().st_ino) for name in contents(folder)}


def touched(folder, before):
    return sorted(name for name, stamp in stamps(folder).items() if stamp != before.get(name))


def named(name):
    return bpy.data.objects[name]


def assert_is_fresh(folder, path, **options):
    """An export that remembers nothing must find nothing to change, and say the same."""
    before = stamps(folder)
    export(path, **options)
    report = last_report()
    RESULTS.clear()
    ENCODED.clear()
    export(path, **options)
    assert touched(folder, before) == []
    assert last_report() == report
