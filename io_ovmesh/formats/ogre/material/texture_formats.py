"""Gives a material's textures the file format and the size that an export asks for."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import PureWindowsPath

from ....files.suffixes import IMAGE_SUFFIXES
from ....model.choices import TextureFormat
from ....model.errors import OvmeshError
from ....model.material import Datablock, Definition, Statement, Texture
from ....model.options import ExportOptions
from ....model.vertices import Array
from ....textures import dds
from ....textures.cache import ENCODED
from ....textures.convert import LINEAR_FORMATS
from ....textures.pixels import encode_pixels, read_bytes
from ....textures.resize import Usage, capped_size, mipmaps, resize, usage_of
from ..output_folder import OutputFolder
from .library_writer import MaterialOutput
from .references import file_references, texture_name
from .to_material import read_definition

UNCOMPRESSED = "DDS textures were written uncompressed, since the package etcpak is not installed"
NOT_CONVERTED = "Textures could not be read, and keep their format and size"


class TextureFormatter:
    """For one export. `decode` gives the RGBA pixels that a texture's file stores."""

    def __init__(self, decode: Callable[[Texture], Array], options: ExportOptions, folder: OutputFolder) -> None:
        self.decode, self.options, self.folder, self.report = decode, options, folder, folder.report
        self.max_size = options.max_texture_size
        self._made: dict[object, tuple[str, bytes] | None] = {}

    def apply(self, output: MaterialOutput) -> MaterialOutput:
        """Returns the output with other files. Cube maps, volumes, animations and HDR images stay as they are."""
        as_dds = self._wants_dds(output)
        if not (as_dds or self.max_size):
            return output
        material, kept = read_definition(output.definition), _not_single_images(output.definition)
        named = file_references(output.definition)
        # Only Ogre-Next works out a normal's third component.
        two_channels = isinstance(output.definition, Datablock)
        files = {
            name: self._convert(texture, usage_of(name, material), as_dds, two_channels)
            for name, texture in output.files.items()
            if named.get(name) == [[name]] and name not in kept
        }
        return replace(output, files={**output.files, **files})

    def _wants_dds(self, output: MaterialOutput) -> bool:
        """Tells whether to convert. A target alone leaves the game's own materials, and any with a missing base."""
        script, target = output.imported.script if output.imported else output.script, self.folder.staging.named
        is_the_games = script and self.folder.finder.find_namesake(script.name, target)
        # Only the base knows what such a material's textures are used as.
        is_unresolved = isinstance(output.definition, Statement) and output.definition.is_unresolved
        return (
            self.options if is_the_games or is_unresolved else self.options.resolved
        ).texture_format == TextureFormat.DDS

    def _convert(self, texture: Texture, usage: Usage, as_dds: bool, two_channels: bool) -> Texture:
        name = PureWindowsPath(texture.name)
        if name.suffix.lower() not in IMAGE_SUFFIXES or name.suffix.lower() in LINEAR_FORMATS:
            return texture
        if (key := (texture.source, usage, as_dds, two_channels)) not in self._made:
            how = usage, as_dds, two_channels
            inputs = "format", texture, how, self.max_size, self.options.resolved.always_bc3, dds.can_compress()
            try:
                self._made[key] = ENCODED.get(inputs, lambda: self._encode(texture, *how), _size_of)
            except OvmeshError:
                self._made[key] = None
                self.report.warn(NOT_CONVERTED, texture.name)
            if (made := self._made[key]) and made[0] == ".dds" and not dds.can_compress():
                self.report.warn(UNCOMPRESSED, texture.name)
        made = self._made[key]
        return replace(texture, name=name.stem + made[0], path=None, content=made[1]) if made else texture

    def _encode(self, texture: Texture, usage: Usage, as_dds: bool, two_channels: bool) -> tuple[str, bytes] | None:
        """Returns a suffix and a file's content; None where the texture's own file serves."""
        content = read_bytes(texture)
        is_dds = content.startswith(dds.SIGNATURE)
        if is_dds and not (self.max_size and dds.is_flat(content)):
            return None
        pixels = self.decode(texture)
        size = capped_size(pixels.shape[:2], self.max_size)
        if size == pixels.shape[:2] and (is_dds or not as_dds):
            return None
        if not (as_dds or is_dds):
            return ".png", encode_pixels(resize(pixels, size, usage))
        compression: dds.Compression = "BC3" if self.options.resolved.always_bc3 or pixels[..., 3].min() < 1 else "BC1"
        if usage.is_normal and two_channels:
            compression = "BC5"
        if not dds.can_compress():
            compression = "NONE"
        return ".dds", dds.encode_dds(mipmaps(pixels, dds.power_of_two_size(size, self.max_size), usage), compression)


def _size_of(made: tuple[str, bytes] | None) -> int:
    return len(made[1]) if made else 0


def _not_single_images(definition: Definition) -> set[str]:
    """Returns the files that are layers, faces or frames, or a table of values."""
    lines = definition.walk() if isinstance(definition, Statement) else ()
    kinds = {"1d", "3d", "2darray", "cubic"}
    return {
        name
        for line in lines
        if line.keyword in ("cubic_texture", "anim_texture", "image_based_lighting") or kinds & set(line.values[1:])
        for name in (*line.values, texture_name(line.values))
    }
