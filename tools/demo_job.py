"""The README's first command: exports a rigged model with a procedural material, and pictures what arrives.

Its arguments: -- FOLDER [PICTURE_SIZE]
"""

import shutil
import sys
from pathlib import Path
from typing import Any

import bpy
from demo_model import CLIP, CLIP_FRAMES, add_dinosaur
from mathutils import Vector

from harness.judge import Judge, find_judge
from harness.pictures import Comparison, draw_in_cycles, draw_in_ogre, frame_meshes, light_evenly
from io_ovmesh.blender import registration

SIZE, BAKE_SIZE = 400, 512
FRAME = CLIP_FRAMES // 2
VIEW = Vector((-0.55, -1, 0.2))
context: Any = bpy.context
operators: Any = bpy.ops


def build_scene(size: int) -> None:
    operators.wm.read_homefile(use_empty=True, use_factory_startup=True)
    add_dinosaur()
    context.scene.frame_set(FRAME)
    frame_meshes(VIEW)
    context.scene.camera.data.lens = 51
    light_evenly()
    context.scene.render.dither_intensity = 0
    context.scene.render.resolution_x = context.scene.render.resolution_y = size


def draw_imported(path: Path, size: int, seconds: float) -> Any:
    """Imports the exported files into an empty scene, and renders that."""
    operators.wm.read_homefile(use_empty=True, use_factory_startup=True)
    operators.import_scene.ogre(filepath=str(path))
    scene = context.scene
    context.view_layer.objects.active = next(obj for obj in scene.objects if obj.type == "ARMATURE")
    operators.anim.ovmesh_play_clip(name=CLIP)
    frame = seconds * scene.render.fps / scene.render.fps_base
    scene.frame_set(int(frame), subframe=frame % 1)
    scene.camera = next(obj for obj in scene.objects if obj.type == "CAMERA")
    return draw_in_cycles(path.parent.with_name("imported.png"), size, shows_sky=True)


def export_and_draw(folder: Path, judge: Judge | None, size: int) -> Comparison:
    """Exports into `folder/ogre`. With no judge, Blender draws the exported files in Ogre's place."""
    exported = folder / "ogre" / "dino.scene"
    shutil.rmtree(exported.parent, ignore_errors=True)
    build_scene(size)
    operators.wm.save_as_mainfile(filepath=str(folder / "dino.blend"))
    operators.export_scene.ogre(filepath=str(exported), bake_size=BAKE_SIZE)
    seconds = FRAME / context.scene.render.fps
    left = draw_in_cycles(folder / "blender.png", size, shows_sky=True)
    if judge is None:
        return Comparison(left, draw_imported(exported, size, seconds), [], "")
    right, log = draw_in_ogre(judge, exported, size, CLIP, seconds)
    exported.with_name("ogre.png").replace(folder / "ogre.png")
    return Comparison(left, right, [], log)


def main() -> None:
    name, *size = sys.argv[sys.argv.index("--") + 1 :]
    folder, judge = Path(name).resolve(), find_judge()
    registration.register()
    export_and_draw(folder, judge, int(size[0]) if size else SIZE).write_pair(folder / "demo.png")
    print(f"\nA rigged model with a procedural material was exported to {folder / 'ogre'}:")
    print(*(f"  {path.name}" for path in sorted(folder.glob("ogre/[!.]*"))), sep="\n")
    print(f"Open {folder / 'demo.png'}\n  Left: the model in Blender, halfway through its clip.")
    if judge:
        print("  Right: Ogre 14 playing the exported files.")
    else:
        print("  Right: the exported files, imported again and rendered by Blender, since Ogre 14 was not found.")


if __name__ == "__main__":
    main()
