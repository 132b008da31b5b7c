"""Follows the guides in Blender's window, and saves what it shows. Its arguments: -- ZIP FOLDER SUBJECT...

The places of buttons are those of Blender 5.2 on the screen that screenshot.py gives it.
"""

import shutil
import sys
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from demo_model import add_dinosaur, add_material
from mathutils import Euler
from screenshot_model import add_rig, amphora
from screenshot_window import (
    Box,
    Steps,
    changed_box,
    click,
    in_largest_area,
    largest_area,
    move,
    press,
    read_screen,
    region_of,
    run,
    wait,
)

from io_ovmesh.textures.png import encode_png

ADDON = "bl_ext.user_default.io_ovmesh"
FILE_MENU, EXPORT_MENU, CONFIRM, CANCEL, MIDDLE = (42, 14), (80, 332), (1127, 817), (990, 817), (500, 300)
RIG_PANEL = (1000, 364)
ARCHIVE, FOLDER, *SUBJECTS = sys.argv[sys.argv.index("--") + 1 :]
context: Any = bpy.context
operators: Any = bpy.ops


def save(name: str, box: Box | None = None) -> None:
    pixels = read_screen()
    Path(FOLDER, f"{name}.png").write_bytes(encode_png(pixels[box[1] : box[3], box[0] : box[2]] if box else pixels))


def save_options(name: str, bottom: int) -> None:
    """Saves the file browser's side panel, which shows no path."""
    save(name, (952, 72, 1200, bottom))


def invoke(operator: Any, **properties: Any) -> Steps:
    with in_largest_area():
        operator("INVOKE_DEFAULT", **properties)
    yield from wait(4)


def save_popup(name: str, operator: Any, **properties: Any) -> Steps:
    yield from move(*MIDDLE)
    yield from wait()
    before = read_screen()
    yield from invoke(operator, **properties)
    save(name, changed_box(before, read_screen()))


def confirm(*expected: Path) -> Steps:
    """Clicks the file browser's button, and waits for the export."""
    context.window_manager.ovmesh_report = ""
    yield from click(*CONFIRM)
    while not context.window_manager.ovmesh_report:
        yield
    print(context.window_manager.ovmesh_report, flush=True)
    if missing := [path for path in expected if not path.exists()]:
        raise FileNotFoundError(missing)
    yield from move(*MIDDLE)


def start_file(name: str) -> Steps:
    operators.wm.read_homefile()
    yield from wait()
    bpy.data.batch_remove([*bpy.data.objects, *bpy.data.materials])
    context.scene.render.dither_intensity = 0  # Noise makes a PNG large.
    (path := Path.home() / name).parent.mkdir(parents=True, exist_ok=True)
    operators.wm.save_as_mainfile(filepath=str(path))


def show_sidebar() -> Steps:
    largest_area().spaces.active.show_region_ui = True
    yield from wait()
    region_of(largest_area(), "UI").active_panel_category = "Engine"
    largest_area().tag_redraw()
    yield from wait(3)


def follow_first_model() -> Steps:
    yield from start_file("First/dino.blend")
    with in_largest_area():
        add_dinosaur()
    yield from invoke(operators.export_scene.ogre)
    save_options("export-dialog", 460)
    yield from confirm(*(Path.home() / "First" / f"Dino.{suffix}" for suffix in ("mesh", "skeleton", "material")))
    yield from click(*FILE_MENU)
    yield from click(*EXPORT_MENU)
    save("export-menu", (26, 298, 498, 562))
    for _ in range(2):
        yield from press("ESC", *EXPORT_MENU)


def make_game(models: Path) -> Steps:
    """Writes two meshes that share a material, as files that someone else made."""
    yield from start_file("Studio/dino.blend")
    with in_largest_area():
        add_dinosaur()
        operators.export_scene.ogre(filepath=str(models / "Dino.mesh"), target="OGRE_1_10", bake_size=256)
    shutil.rmtree(next((Path.home() / "Games").rglob(".ovmesh")))
    shutil.copy(models / "Dino.mesh", models / "Baby.mesh")
    shutil.make_archive(str(Path.home() / "herd"), "zip", models.parent)


def show_preferences(game: Path) -> Steps:
    operators.preferences.ovmesh_add_game(directory=str(game))
    stored = context.preferences.addons[ADDON].preferences.games[-1]
    stored.folders[0].path, stored.target = f"~/{game.relative_to(Path.home())}", "OGRE_1_10"
    area = largest_area()
    area.type, context.preferences.active_section = "PREFERENCES", "ADDONS"
    context.window_manager.addon_search = "Ogre"
    yield from wait()
    yield from click(190, 109)
    save("game-preferences", (176, 312, 980, 694))
    area.type = "VIEW_3D"


def follow_character() -> Steps:
    game = Path.home() / "Games" / "Dino Valley"
    yield from make_game(models := game / "media" / "models")
    yield from start_file("Work/dino.blend")
    yield from show_preferences(game)
    yield from save_popup("import-zip", operators.import_scene.ogre, filepath=str(Path.home() / "herd.zip"))
    yield from press("ESC", *MIDDLE)
    yield from invoke(operators.import_scene.ogre, filepath=str(models / "Dino.mesh"))
    yield from press("RET", *MIDDLE)
    image = next(image for image in bpy.data.images if image.filepath)
    image.pixels = np.reshape(image.pixels, (-1, 4))[:, [1, 0, 2, 3]].ravel().tolist()
    yield from invoke(operators.export_scene.ogre)
    save_options("export-into-game", 482)
    yield from confirm(models / "Skin_Dino_colour_2.png")
    yield from save_popup("report", operators.wm.ovmesh_report)
    yield from press("ESC", *MIDDLE)


def add_body(shape: str, kind: str, colour: tuple[float, ...], **placing: Any) -> Any:
    getattr(operators.mesh, f"primitive_{shape}_add")(**placing)
    operators.rigidbody.object_add(type=kind)
    context.object.rigid_body.collision_shape = "BOX" if shape == "cube" else "SPHERE"
    context.object.data.materials.append(add_material(context.object.name, Base_Color=(*colour, 1)))
    return context.object


def follow_overload() -> Steps:
    yield from start_file("Valley/level.blend")
    with in_largest_area():
        operators.object.light_add(type="SUN", rotation=(0.8, 0, 0.5))
        operators.object.camera_add(location=(0, -10, 4), rotation=(1.25, 0, 0))
        add_body("cube", "PASSIVE", (0.2, 0.4, 0.1), location=(0, 0, -0.25), scale=(5, 5, 0.25))
        add_body("uv_sphere", "ACTIVE", (0.8, 0.1, 0.05), location=(-1, 0, 3), radius=0.5)
        door = add_body("cube", "PASSIVE", (0.5, 0.5, 0.5), location=(2, 0, 1))
    door.name, door.ovmesh_trigger, door.hide_render, door.ovmesh.actor.tag = "Exit", True, True, "exit"
    yield from invoke(operators.export_scene.overload)
    save_options("overload-dialog", 322)
    yield from confirm(Path.home() / "Valley" / "Valley.ovproject")
    door.ovmesh.actor.scripts.add().name = "Scripts/Exit.lua"
    (area := largest_area()).type = "PROPERTIES"
    yield
    area.spaces.active.context = "OBJECT"
    yield from wait()
    for header in (143, 340):
        yield from click(200, header)
    save("overload-actor", (36, 324, 980, 446))
    area.spaces.active.context = "PHYSICS"
    yield from wait()
    yield from click(200, 212)
    save("trigger", (36, 196, 980, 320))


def follow_kenshi() -> Steps:
    yield from start_file("Armour/dino.blend")
    with in_largest_area():
        add_dinosaur().name = "Armour"
    yield from invoke(operators.export_scene.ogre, target="KENSHI", skeleton="LINK")
    yield from click(*RIG_PANEL)
    save_options("kenshi-dialog", 490)
    yield from click(*RIG_PANEL)  # Blender remembers which panels are open.
    yield from click(*CANCEL)


def show_amphora() -> Steps:
    yield from start_file("amphora.blend")
    with in_largest_area():
        amphora()
        operators.screen.screen_full_area()
    yield
    space = largest_area().spaces.active
    space.overlay.show_cursor = space.overlay.show_outline_selected = space.overlay.show_extras = False
    space.overlay.show_floor = space.overlay.show_axis_x = space.overlay.show_axis_y = False
    view = space.region_3d
    view.view_rotation = Euler(np.radians([68, 0, 24]).tolist()).to_quaternion()
    view.view_location, view.view_distance = (0.4, 0.18, 1.5), 6


def show_clips() -> Steps:
    yield from show_amphora()
    with in_largest_area():
        add_rig(context.view_layer.objects.active)
        operators.anim.ovmesh_play_clip(name="Wobble")
    context.scene.frame_set(12)
    yield from show_sidebar()
    save("clips", (250, 80, 1200, 680))


def show_preview() -> Steps:
    yield from show_amphora()
    for turn, energy in (((55, 0, -25), 3.5), ((70, 0, 130), 2)):
        sun: Any = bpy.data.objects.new("Sun", bpy.data.lights.new("Sun", "SUN"))
        sun.rotation_euler, sun.data.energy = np.radians(turn), energy
        context.scene.collection.objects.link(sun)
    settings = context.window_manager.ovmesh_preview
    settings.enabled = settings.box = settings.submesh_spheres = True
    settings.model_sphere = False
    yield from show_sidebar()
    save("preview", (0, 26, 1200, 838))


def take_pictures() -> Steps:
    view = context.preferences.view
    view.filebrowser_display_type, view.show_tooltips = "SCREEN", False
    with in_largest_area():
        operators.extensions.package_install_files(filepath=ARCHIVE, repo="user_default", enable_on_install=True)
    guides = {"first-model": follow_first_model, "character": follow_character, "overload": follow_overload}
    guides |= {"kenshi": follow_kenshi, "preview": show_preview, "clips": show_clips}
    for subject in SUBJECTS:
        yield from guides[subject]()


run(take_pictures())
