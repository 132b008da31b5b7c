"""Converts the light of a scene for the materials that were written with it."""

from collections.abc import Collection

from ....formats.ogre.dotscene.lighting import Lighting, Shading, add_world_light, commonest_shading
from ....model.report import Report
from ....model.scene import Scene
from ...common import access
from ...common.lights import world_colour
from ...common.scene_metadata import SceneMetadata


def convert_lighting(scene: Scene, shadings: Collection[tuple[str, Shading]], usual: Shading, report: Report) -> None:
    """Converts light for the `shadings` of the submeshes' materials, or for `usual` where none is known."""
    source = access.scene()
    metadata, kinds = SceneMetadata.of(source), [shading for _, shading in shadings if shading is not Shading.UNLIT]
    shading, imported = commonest_shading(kinds, usual), Shading(metadata.shading)
    # An imported scene stays lit for its own materials for as long as one of them is left.
    own = {imported or Shading.FIXED_FUNCTION, Shading.UNKNOWN}
    is_kept = bool(metadata.axes) and (not kinds or not own.isdisjoint(kinds))
    shading = imported if is_kept else shading
    colour = world_colour(source.world)
    is_unedited = is_kept and metadata.world_colour == (colour and list(colour))
    if shading is Shading.METAL_ROUGHNESS and not is_unedited:
        add_world_light(scene)
    Lighting(shading, scene.ambient).to_file(scene)
    shading = shading or Shading.FIXED_FUNCTION
    if any(node.lights for node in scene.nodes):
        for name in sorted({name for name, kind in shadings if kind not in (shading, Shading.UNLIT, Shading.UNKNOWN)}):
            report.warn(f"The lights suit {shading} materials, so these are lit more or less than in Blender", name)
