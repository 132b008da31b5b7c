"""Shows the sky sphere of an Overload scene as Blender's world."""

from dataclasses import replace

import numpy as np

from ....files.suffixes import OVERLOAD_IMAGE_SUFFIXES
from ....formats.overload.material_file import MaterialFile, read_ovmat
from ....formats.overload.project import Assets
from ....formats.overload.sky import SPHERE_TURN, is_sky_material
from ....model.errors import OvmeshError
from ....model.material import Texture
from ....model.scene import Engine, Scene
from ....textures.panorama import sample_image
from ....textures.sky_files import encode_hdr
from ...common.images import ImageLoader, decode_texture
from ..run import ImportRun
from ..scene.world import WorldBuilder, can_show_sky

WIDEST = 4096


def find_sky(scene: Scene, assets: Assets) -> MaterialFile | None:
    """Returns the material of a scene's sky; of several, the last."""
    references = (entity.materials.get(0, "") for node in scene.nodes if node.active for entity in node.entities)
    files = (_read_material(reference, assets) for reference in reversed(dict.fromkeys(references)))
    return next((file for file in files if file and is_sky_material(file)), None)


def with_sky_colour(scene: Scene, sky: MaterialFile | None) -> Scene:
    """Returns the scene with the colour of a sky that has no image as its ambient light."""
    return replace(scene, ambient=_vector(sky, "u_Diffuse", 1)[:3]) if sky and not _image_of(sky) else scene


def _image_of(sky: MaterialFile) -> str:
    return next(iter(sky.textures()), "")


def import_sky(sky: MaterialFile, scene: Scene, name: str, assets: Assets, had_world: bool, run: ImportRun) -> None:
    """Shows a sky's image as the world."""
    if not ((reference := _image_of(sky)) and can_show_sky()):
        return
    try:
        pixels = decode_texture(Texture(reference, assets.find(reference, OVERLOAD_IMAGE_SUFFIXES)))
    except OvmeshError:
        run.report.warn("Skies whose image is missing or unreadable are not shown", reference)
        return
    tiling, offset = (_vector(sky, f"u_Texture{part}", default) for part, default in (("Tiling", 1), ("Offset", 0)))
    width = min(max(pixels.shape[1], 2), WIDEST)
    u, v = np.meshgrid((np.arange(width) + 0.5) / width, 1 - (np.arange(width // 2) + 0.5) / (width // 2))
    across, up = (SPHERE_TURN - u) % 1 * tiling[0] + offset[0], v * tiling[1] + offset[1]
    # The shader shows the file's values as linear, whatever its format.
    panorama = sample_image(pixels[..., :3], across, 1 - up, (True, True))
    image = ImageLoader().image_of(Texture(f"{name}_sky.hdr", content=encode_hdr(panorama)), is_data=True)
    builder = WorldBuilder(name, had_world, run)
    builder.add_sky(image, not any(scene.ambient or ()), _vector(sky, "u_Diffuse", 1)[:3])
    builder.finish(Engine.OVERLOAD)


def _read_material(reference: str, assets: Assets) -> MaterialFile | None:
    """Reads the sky's material. What cannot be read has been reported with the actors' materials."""
    path = assets.find(reference, (".ovmat",)) if reference.lower().endswith(".ovmat") else None
    try:
        return read_ovmat(path) if path else None
    except OvmeshError:
        return None


def _vector(file: MaterialFile, name: str, default: float) -> tuple[float, ...]:
    value = file.uniforms.get(name)
    return (*(value if isinstance(value, tuple) else ()), *[default] * 3)
