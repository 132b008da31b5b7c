"""Blender's side of putting edits back into a game: the formats of new images, and the files that it still reads."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

import bpy

from ....files.game_layout import is_same_path
from ....files.suffixes import IMAGE_SUFFIXES
from ....formats.ogre.material.library_writer import LibraryWriter, MaterialOutput, WrittenMaterial
from ....formats.ogre.material.put_back import PutBack
from ....formats.ogre.material.repainted_files import RepaintedFiles
from ....formats.ogre.output_folder import OutputFolder
from ....model.choices import SharedMaterials
from ....model.material import Texture
from ....model.options import ExportOptions
from ...common.images import decode_texture, path_of
from ...common.names import name_in_file
from ..assembly import MeshExport
from .edits import image_nodes_of
from .image_files import encode_image


class GameEdits:
    """For one export."""

    def __init__(
        self,
        writer: LibraryWriter,
        folder: OutputFolder,
        options: ExportOptions,
        texture_of: Callable[[bpy.types.Image], Texture],
    ) -> None:
        self._updates_shared, self._texture_of = options.shared_materials == SharedMaterials.UPDATE, texture_of
        self._put_back = PutBack(writer, folder, self._updates_shared)
        self._folder, self._repainted = folder, RepaintedFiles(decode_texture, encode_image, folder.report)
        self.finish = self._put_back.finish
        self.model: MeshExport | None = None
        """The one whose materials are being written."""

    def with_game_formats(self, output: MaterialOutput) -> MaterialOutput:
        """Gives new images the formats of those that they replace, also in a game that has moved since the import."""
        if (imported := output.imported) and imported.repainted:
            finder, target = self._folder.finder, self._folder.staging.named
            gone = {name: path for name, path in imported.files.items() if path and not path.is_file()}
            moved = {name: finder.find(path.name, IMAGE_SUFFIXES, target) or path for name, path in gone.items()}
            output = replace(output, imported=replace(imported, files={**imported.files, **moved}))
        return self._repainted.apply(output)

    def put_back(self, output: MaterialOutput, images: Mapping[str, Texture]) -> WrittenMaterial | None:
        """Writes a material into its game, if that is where it goes. `images` are its textures as Blender has them."""
        own = {use.material for use in (self.model.materials if self.model else ()) if use.material}

        def is_shown(path: Path, reference: str) -> bool:
            # A bake in place of the image that it was made from would be applied twice the next time.
            materials = own if self._updates_shared else own | {one for one in bpy.data.materials if one.users}
            nodes = (node for material in materials for node in image_nodes_of(material))
            shown = {node.image for node in nodes if is_same_path(path_of(node.image), path)}
            return any(self._texture_of(image).source != images[reference].source for image in shown)

        return self._put_back.write_material(output, is_shown, set(map(name_in_file, own)))
