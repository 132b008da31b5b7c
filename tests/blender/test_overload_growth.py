"""Large Overload levels: what a second export notices, and what must not grow."""

import bpy

from io_ovmesh.blender.importer.overload import models as importer
from support.materials import contents
from support.overload import Editor, export, level_in
from support.scenes import add, wedge


def test_a_deleted_model_is_written_again_and_an_edited_scene_is_read_again(tmp_path):
    add("Rock", wedge())
    export(path := level_in(tmp_path))
    before = set(contents(tmp_path))
    (path.parent / "level/Models/Rock.fbx").unlink()
    with Editor(path) as editor:
        editor["Rock"].find(".//position/x").text = "9"
    assert export(path).nodes[0].position[0] == 9
    assert before <= set(contents(tmp_path))


def test_the_record_of_many_exports_stays_small(tmp_path, monkeypatch):
    monkeypatch.setattr("io_ovmesh.files.manifest.SMALL_FILE", 0)
    for number in range(12):
        rock = add(f"Rock {number}", wedge())
    export(path := level_in(tmp_path))
    size = (record := tmp_path / "Game/.ovmesh/written.jsonl").stat().st_size
    for rock.location.x in range(1, 10):
        export(path)
    assert record.stat().st_size < 4 * size


def test_models_are_imported_into_a_scene_that_does_not_grow(tmp_path, monkeypatch):
    for number in range(4):
        add(f"Rock {number}", wedge()).data.vertices[0].co.x = number / 10
    export(path := level_in(tmp_path))
    bpy.ops.wm.read_homefile(use_empty=True)
    sizes, original = [], importer._import
    monkeypatch.setattr(
        importer, "_import", lambda file: sizes.append(len(bpy.context.scene.objects)) or original(file)
    )
    bpy.ops.import_scene.overload(filepath=str(path))
    assert (sizes, len(bpy.data.meshes), len(bpy.data.objects)) == ([0] * 4, 4, 5)
