"""`ovmesh preview`: a picture of a mesh file as the engine gets it."""

import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

from ...cli.flags import UsageError, add_option_flags, games_of, options_from, options_in_game
from ...files.manifest import Source
from ...files.staging import Staging
from ...model.report import Report
from ...textures.png import encode_png
from ..preview.options import FileOptions, Shot, Style


def add_parser(verbs: Any) -> None:
    words = "Draws a mesh from the engine's vertex buffers. It needs a Blender that has gpu.init, such as 5.2."
    parser = verbs.add_parser("preview", help="draw a mesh file into a picture", description=words)
    parser.add_argument("file", type=Path, help="a .mesh or .mesh.xml")
    parser.add_argument("picture", type=Path, help="the .png to write")
    add_option_flags(parser, Shot, FileOptions, Style)
    parser.set_defaults(run=run)


def run(arguments: Namespace) -> int:
    from ..common.compat import start_gpu
    from ..preview.drawing import release_shared
    from ..preview.from_file import FilePreview
    from ..preview.picture import render_picture

    style, shot = options_from(Style, arguments), options_from(Shot, arguments)
    options = options_in_game(FileOptions, arguments, games_of(arguments).for_reading(arguments.file, Report()))
    if arguments.picture.suffix.lower() != ".png":
        raise UsageError("the picture's name must end in .png")
    start_gpu()
    preview = FilePreview(arguments.file, options)
    preview.show_level(style.level)
    try:
        pixels = render_picture(preview.placed(), style, shot, preview.outlines())
    finally:
        release_shared()
    with Staging(arguments.picture, Report(), Source(arguments.file)) as staging:
        staging.write(arguments.picture, encode_png(pixels))
    for line in preview.content.warnings:
        print(f"ovmesh: warning: {line}", file=sys.stderr)
    return 0
