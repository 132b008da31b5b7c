"""Gives each of Blender's sounds a file that Overload plays."""

import io
import os
import tempfile
import wave
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import bpy

from ....files.digests import digest
from ....files.suffixes import SOUND_SUFFIXES
from ....formats.overload.ledger import Ledger
from ....formats.overload.project import Assets, is_engine_asset
from ....model.errors import about_file
from ....model.report import Report
from ...common.scene_metadata import AssetMetadata

HEADER_BYTES = 64


class _UnreadableError(Exception):
    pass


class SoundExporter:
    def __init__(self, ledger: Ledger, assets: Assets, report: Report) -> None:
        self.ledger, self.assets, self.report = ledger, assets, report
        self.export_sound = cache(self._export)

    def _export(self, sound: Any) -> str:
        """Returns a sound's reference; empty if there is nothing to play."""
        path = Path(os.path.normpath(bpy.path.abspath(sound.filepath.replace("\\", "/"), library=sound.library)))
        metadata = AssetMetadata.of(sound)
        reference = metadata.reference if metadata.checksum == str(path) else ""
        if reference and (is_engine_asset(reference) or self.assets.find(reference, SOUND_SUFFIXES) == path):
            self.ledger.hold(path)
            return reference
        if not (sound.packed_file or path.is_file()):
            self.report.warn("Sounds were not found", str(path))
            return ""
        with about_file(path):
            content = sound.packed_file.data if sound.packed_file else path.read_bytes()
        label, stem, suffix = sound.name_full, path.stem or sound.name, path.suffix.lower()
        # Of the codecs that an Ogg file may hold, Overload has only Vorbis.
        if suffix in SOUND_SUFFIXES and (suffix != ".ogg" or b"vorbis" in content[:HEADER_BYTES]):
            if sound.packed_file or not path.is_relative_to(self.assets.folder):
                path = self.ledger.stage("Sounds", label, stem, suffix, digest(content), lambda: content)
            self.ledger.hold(path)
            return self.assets.reference_to(path)
        try:
            path = self.ledger.stage("Sounds", label, stem, ".wav", digest(content), lambda: _to_wave(content))
        except _UnreadableError:
            self.report.warn("Sounds that Blender cannot read were left out", sound.name)
            return ""
        return self.assets.reference_to(path)


def _to_wave(content: bytes) -> bytes:
    """Decodes with Blender, whose own writer would pad the end and so spoil a loop."""
    try:
        aud: Any = import_module("aud")
    except ImportError as error:  # Some builds of Blender lack it.
        raise _UnreadableError from error
    with tempfile.TemporaryDirectory() as scratch:
        (source := Path(scratch, "source")).write_bytes(content)
        try:
            sound = aud.Sound(str(source))
            samples, (rate, channels) = sound.data(), sound.specs
        except aud.error as error:
            raise _UnreadableError from error
    with wave.open(result := io.BytesIO(), "wb") as file:
        file.setparams((channels, 2, round(rate), 0, "NONE", ""))
        file.writeframes((samples * 32768).round().clip(-32768, 32767).astype("<i2").tobytes())
    return result.getvalue()
