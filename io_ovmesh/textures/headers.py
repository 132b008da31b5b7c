"""What an image file says of itself, without decoding it."""

from contextlib import suppress

from ..model.errors import OvmeshError
from ..model.material import Texture
from .pixels import read_bytes

PNG, JPEG = b"\x89PNG", b"\xff\xd8"
JPEG_FRAMES = (b"\xc0", b"\xc1", b"\xc2")


def is_grey_file(texture: Texture) -> bool:
    """Tells whether it is a PNG, JPEG or TGA that stores one channel in place of three."""
    with suppress(OvmeshError):
        content = read_bytes(texture)
        if content.startswith(PNG):
            return content[25:26] in (b"\0", b"\4")
        if content.startswith(JPEG):
            return _count_jpeg_channels(content) == 1
        return texture.name.lower().endswith(".tga") and content[2:3] in (b"\x03", b"\x0b")
    return False


def count_png_pixels(content: bytes) -> int | None:
    """Returns None for any other kind of file."""
    return int.from_bytes(content[16:20]) * int.from_bytes(content[20:24]) if content.startswith(PNG) else None


def _count_jpeg_channels(content: bytes) -> int:
    start = len(JPEG)
    while content[start : start + 1] == b"\xff" and content[start + 1 : start + 2] not in JPEG_FRAMES:
        start += 2 + int.from_bytes(content[start + 2 : start + 4])
    return int.from_bytes(content[start + 9 : start + 10]) if content[start : start + 1] == b"\xff" else 0
