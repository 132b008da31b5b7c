"""A panorama, or one colour, on Overload's sky sphere."""

from ...model.scene import WHITE, Colour, Entity, Node
from .actor_fields import GLOBAL, PROBE, ActorFields, apply_changes
from .actor_writer import actor_with
from .fields import NO_ASSET
from .material_file import MaterialFile, Uniform

SPHERE = ":Models\\Sphere.fbx"
SKY_SHADER = ":Shaders\\Skysphere.ovfx"
SPHERE_TURN = 0.45
"""The sphere's U, plus that of Blender's Environment Texture in the same direction."""
NEVER_CULLED = 0
DRAW_ORDER = 101
"""Just after the engine's own skies, which a new scene has."""
PROBE_FIELDS = {
    "influence_policy": GLOBAL, "influence_size": (0.1, 0.1, 0.1), "box_projection": False,
    "capture_position": (0.0, 1000.0, 0.0),  # From here it sees the sky alone, as Blender's world light is.
}  # fmt: skip


def is_sky_material(file: MaterialFile) -> bool:
    return file.shader.replace("/", "\\").casefold() == SKY_SHADER.casefold()


def sky_material(texture: str = "", colour: Colour = WHITE) -> MaterialFile:
    off = ("support_orthographic", "backface_culling", "depth_test", "depth_writing", "cast_shadows", "receive_shadows")
    settings = dict.fromkeys(off, "false") | {"frontface_culling": "true", "draw_order": str(DRAW_ORDER)}
    uniforms: dict[str, Uniform] = {
        "u_Diffuse": (*map(float, colour), 1.0),
        "u_DiffuseMap": texture or NO_ASSET,
        "u_TextureTiling": (-1.0, 1.0),
        "u_TextureOffset": (SPHERE_TURN, 0.0),
    }
    return MaterialFile(SKY_SHADER, settings, uniforms)


def sky_node(material: str, is_seen: bool = True) -> Node:
    """Returns the sky's actor. The shader keeps the sphere around the camera, wherever the actor is.

    Unless `is_seen`, it shows only in reflections.
    """
    entity = Entity(SPHERE, materials={0: material}, visible=is_seen, casts_shadows=False)
    return Node("Sky", entities=[entity], extras=[actor_with("CModelRenderer", frustum_behaviour=NEVER_CULLED)])


def add_sky_probe(sky: Node) -> None:
    """Lets the sky light the scene and show in its reflections. Without a probe, metal is black."""
    sky.extras = apply_changes(sky.extras, ActorFields(), ActorFields(components={PROBE: PROBE_FIELDS}))
