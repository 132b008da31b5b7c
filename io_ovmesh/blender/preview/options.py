"""The preview's options, shared by its panels, its file dialog and the command line."""

from ...model.choices import Axes
from ...model.option_fields import Options, option
from ...model.options import ViewOptions

VIEWS = {
    "ENGINE": ("Engine", "The materials and textures that export writes, lit and blended as Ogre 14 does"),
    "LIT": ("Lit", "Lit with the material's normal map, through the buffer's tangent frame"),
    "NORMALS": ("Normals", "The normal's direction in the world: X is red, Y green and Z blue"),
    "TANGENTS": ("Tangents", "The tangent's direction in the world: X is red, Y green and Z blue"),
    "BITANGENTS": ("Bitangents", "The bitangent's direction in the world: X is red, Y green and Z blue"),
    "HANDEDNESS": ("Handedness", "Blue where the tangent frame is right-handed, orange where it is mirrored"),
    "CHECKER": ("UV Checker", "Eight squares to a unit of the first UV map; red rises with U, green with V"),
    "SUBMESHES": ("Submeshes", "A colour for each submesh"),
}
COLLIDER_ENGINES = {
    "AUTO": (
        "Automatic",
        "Kenshi if that is the export target, Overload for objects from or in its projects, else Ogre",
    ),
    "OGRE": ("Ogre", "Every shape as it is"),
    "KENSHI": ("Kenshi", "Fine hulls are simplified, and an Active body with the default mass is static"),
    "OVERLOAD": ("Overload", "A box is fitted to each hull, mesh and dynamic compound"),
    "NONE": ("None", "Draw no outlines of colliders"),
}


class Style(Options):
    view: str = option("ENGINE", "View", "What the surface shows", choices=VIEWS)
    opacity: float = option(
        1.0,
        "Opacity",
        "How much the surface hides the object. Editing and painting on vertices always show through",
        limits=(0, 1),
    )
    normal_maps: bool = option(True, "Normal Maps", "Light the surface with the materials' normal maps")
    back_faces: bool = option(False, "Back Faces", "Also draw the faces that a material culls")
    level: int = option(
        0, "Level of Detail", "0 is the full mesh. A mesh with fewer levels shows its last", limits=(0, 99)
    )
    frames: bool = option(
        False, "Tangent Frames",
        "Draw tangent (red), bitangent (green) and normal (blue) at vertices; on a dense mesh, at a sample of them",
    )  # fmt: skip
    frame_size: float = option(1.0, "Size", "How long the lines of tangent frames are", limits=(0.1, 10))
    model_sphere: bool = option(True, "Model Sphere", "Draw Overload's bounding sphere of the whole model, in white")
    submesh_spheres: bool = option(
        False, "Submesh Spheres", "Draw Overload's bounding sphere of each submesh, in that submesh's colour"
    )
    box: bool = option(False, "Ogre Box", "Draw Ogre's bounding box, in yellow")
    colliders: str = option(
        "AUTO", "Colliders",
        "Outline colliders as this engine gets them: static green, dynamic orange, kinematic blue and triggers pink",
        choices=COLLIDER_ENGINES,
    )  # fmt: skip


class FileOptions(ViewOptions):
    axes: Axes = option(Axes.Y_UP, "Axes", "Which way the file's axes lie", choices=Axes.texts(Axes.AUTO))
    search_folders: str = option(
        "", "Search Folders", "More folders or resources.cfg files in which to look for materials, separated by ;"
    )


class PlacedFileOptions(FileOptions):
    unit_size: float = option(1.0, "Unit Size", "The length in Blender of one unit of the file", limits=(1e-6, 1e6))


class Shot(Options):
    size: int = option(768, "Size", "The picture's width and height, in pixels", "Picture", limits=(16, 4096))
    turn: float = option(
        30.0, "Turn", "Degrees by which the camera goes round from the front to the right", "Picture",
        limits=(-360, 360),
    )  # fmt: skip
    tilt: float = option(20.0, "Tilt", "Degrees by which the camera looks down", "Picture", limits=(-90, 90))
