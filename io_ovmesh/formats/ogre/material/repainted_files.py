"""Gives each new image of an imported material the name and the file format of the one that it replaces."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path, PurePath

import numpy as np

from ....files.names import last_part
from ....model.errors import OvmeshError
from ....model.material import Texture
from ....model.report import Report
from ....model.vertices import Array
from ....textures import dds
from ....textures.cache import ENCODED
from ....textures.convert import LINEAR_FORMATS, TextureConverter
from ....textures.dds_repaint import repaint_dds
from ....textures.pixels import encode_pixels, read_bytes, stack_planes, to_levels
from ....textures.resize import Usage, resize, usage_of
from .library_writer import MaterialOutput
from .texture_formats import NOT_CONVERTED
from .to_material import read_definition

OTHER_FORMAT = "Repainted textures changed their format, since the game's cannot be written or has no alpha"
FORMATS = {".tga": "TARGA", ".jpg": "JPEG", ".jpeg": "JPEG", ".bmp": "BMP", ".tif": "TIFF", ".tiff": "TIFF"}
"""Blender's names for those that it writes for us."""
WITHOUT_ALPHA = ("JPEG", "BMP")
UNCOMPRESSED_TGA = b"\1\2\3"

Encode = Callable[[Array, str], bytes]
"""Turns RGB or RGBA pixels into a file in one of Blender's formats."""


class RepaintedFiles:
    """For one export."""

    def __init__(self, decode: Callable[[Texture], Array], encode: Encode, report: Report) -> None:
        self._converter, self._encode, self._report = TextureConverter(decode), encode, report
        self._made: dict[object, Texture] = {}

    def apply(self, output: MaterialOutput) -> MaterialOutput:
        if (imported := output.imported) is None:
            return output
        material = read_definition(output.definition)

        def convert(reference: str, texture: Texture) -> Texture:
            if reference not in imported.repainted:
                return texture
            old = imported.files.get(reference)
            if (key := (texture.source, old or reference)) not in self._made:
                try:
                    name = old.name if old else last_part(reference)
                    self._made[key] = self._convert(texture, name, old, usage_of(reference, material))
                except OvmeshError:
                    self._made[key] = texture
                    self._report.warn(NOT_CONVERTED, texture.name)
            return self._made[key]

        files, beside = ({name: convert(name, t) for name, t in some.items()} for some in (output.files, output.beside))
        return replace(output, files=files, beside=beside)

    def _convert(self, texture: Texture, name: str, path: Path | None, usage: Usage) -> Texture:
        inputs = texture, Texture(name, path if path and path.is_file() else None), usage
        new, keeps_format = ENCODED.get(
            inputs, lambda: self._repaint(*inputs), lambda made: len(made[0].content or b"")
        )
        self._report.warn(OTHER_FORMAT, new.name, not keeps_format)
        return new

    def _repaint(self, texture: Texture, old: Texture, usage: Usage) -> tuple[Texture, bool]:
        """Returns the file that is to replace `old`, and whether it has that one's format."""
        name = old.name
        suffix, own_suffix = (PurePath(one).suffix.lower() for one in (name, texture.name))
        is_alike = FORMATS.get(suffix, suffix) == FORMATS.get(own_suffix, own_suffix)
        if is_alike and suffix in (".dds", *LINEAR_FORMATS):
            return replace(texture, name=name), True
        pixels, old_pixels = self._converter.read_colours(replace(texture, channel="RGB")), self._decode_old(old)
        old_levels = None if old_pixels is None else to_levels(old_pixels)
        if old_levels is not None and np.array_equal(old_levels, to_levels(pixels)):
            return old, True
        # Shaders read gloss or a mask from an alpha that Blender does not show, and that a new image lacks.
        if old_pixels is not None and not usage.is_transparent and old_pixels[..., 3].min() < pixels[..., 3].min() == 1:
            alpha = resize(old_pixels, pixels.shape[:2], Usage())[..., 3]
            pixels, is_alike = stack_planes([pixels[..., :3], alpha]), False
        if is_alike:
            return replace(texture, name=name), True
        content = self._encode_like(read_bytes(old) if old.found else b"", old_levels, suffix, pixels, usage)
        if content is None:
            return replace(texture, name=f"{PurePath(name).stem}.png", path=None, content=encode_pixels(pixels)), False
        keeps_format = suffix != ".dds" or not old.found or content[84:88] == read_bytes(old)[84:88]
        return replace(texture, name=name, path=None, content=content), keeps_format

    def _decode_old(self, old: Texture) -> Array | None:
        try:
            return self._converter.decode(old)
        except OvmeshError:
            return None

    def _encode_like(self, old: bytes, levels: Array | None, suffix: str, pixels: Array, usage: Usage) -> bytes | None:
        has_alpha = bool(pixels[..., 3].min() < 1)
        if suffix == ".png":
            return encode_pixels(pixels)
        if suffix == ".dds":
            return repaint_dds(old, levels, pixels, usage) if dds.is_flat(old) else None
        kind = FORMATS.get(suffix)
        if kind is None or (kind in WITHOUT_ALPHA and has_alpha and usage.is_transparent):
            return None
        if kind == "TARGA":
            has_alpha = has_alpha or old[16:17] == bytes([32])
            kind += "_RAW" * (old[2:3] in UNCOMPRESSED_TGA)
        return self._encode(pixels if has_alpha and kind not in WITHOUT_ALPHA else pixels[..., :3], kind)
