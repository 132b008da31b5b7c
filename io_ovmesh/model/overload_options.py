"""The options of import from and export to an Overload project."""

from .choices import Clips, LooseParts, Scope, SkeletonOutput, Tangents
from .option_fields import Options, option, same_option
from .options import ExportOptions


class OverloadImportOptions(Options):
    engine_folder: str = option(
        "", "Engine Folder",
        "Where Overload is installed. If it is empty and OVERLOAD_FOLDER is not set, the engine's own models "
        "come in as placeholders",
    )  # fmt: skip
    search_folders: str = option(
        "", "Search Folders", "Folders outside the project that its files may refer to, separated by ;"
    )
    allow_missing: bool = option(
        False, "Allow Missing", "Make placeholders for the project's models that are missing or unreadable"
    )


class OverloadExportOptions(Options):
    scope: Scope = option(
        Scope.AUTO, "Objects", "Which objects are exported",
        choices={
            "AUTO": ("Automatic", "For a scene all visible objects; for a prefab the selection, if there is one"),
            "SELECTED": ("Selected", "The selected objects. Actors of other objects stay as they are"),
            "VISIBLE": ("Visible", "Every visible object"),
        },
    )  # fmt: skip
    create_project: bool = option(
        True, "Create Project", "Make a new Overload project if the file is not in one", "Project"
    )
    take_over: bool = option(
        False, "Take Over Files",
        "Replace the actors and files that another .blend exported into this scene, with a backup. Use after Save As",
        "Project", remembered=False,
    )  # fmt: skip
    apply_modifiers: bool = same_option(ExportOptions, "apply_modifiers")
    skeleton: SkeletonOutput = option(
        SkeletonOutput.WRITE, "Rigs", "What becomes of armatures", "Animation",
        choices={
            "AUTO": ("Skinned", "Write bones, weights and clips. Overload 1.8 shows the rest pose"),
            "NONE": ("Static", "Write static meshes, posed as they are shown"),
        },
    )  # fmt: skip
    clips: Clips = option(Clips.ACTIONS, "Clips", "What becomes a clip of a rig", "Animation")
    max_texture_size: int = same_option(ExportOptions, "max_texture_size")
    bake: bool = same_option(ExportOptions, "bake")
    bake_size: int = same_option(ExportOptions, "bake_size")

    def for_meshes(self) -> ExportOptions:
        """Returns how meshes are extracted: as triangles with tangents, in the shape that they show."""
        return ExportOptions(
            apply_modifiers=self.apply_modifiers, skeleton=self.skeleton, clips=self.clips, tangents=Tangents.PARITY,
            shape_keys=False, loose=LooseParts.NONE, bake=self.bake, bake_size=self.bake_size,
        )  # fmt: skip
