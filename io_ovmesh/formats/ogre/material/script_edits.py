"""The changes that one export makes to a game's scripts, each of which keeps its encoding and all other bytes."""

import codecs
import re
from functools import partial
from pathlib import Path

from ....model.errors import OvmeshError, about_file
from ....model.material import Datablock, Definition, Statement
from ...common.names import encode_name
from .json_patch import patch_json, with_json_copy
from .library_writer import LibraryWriter
from .references import key_of
from .script_index import FoundDefinition, text_in
from .script_patch import line_end_of, patch_script, rewrite_material, with_copy
from .truck import is_managed, patch_truck, with_managed_copy

REWRITTEN = "Materials lost their base and comments, since an edit removed a part that they inherit"
CANNOT_CHANGE = "the material {!r} cannot be changed, since its script has errors; `ovmesh check` lists them"
LINE_END = re.compile(r"([\r\n])")


class ScriptEdits:
    def __init__(self, writer: LibraryWriter) -> None:
        self._writer, self._index = writer, writer.script_index
        self._texts: dict[Path, str] = {}
        self._old_lines: dict[Path, dict[str, bytes]] = {}
        self._old_contents: dict[Path, bytes] = {}

    def change(self, found: FoundDefinition, wanted: Definition) -> None:
        """Changes a material. Under another name, it changes a copy, which it adds if the script lacks that."""
        if self._writer.redefine(found.script.path, wanted):
            return
        is_truck = is_managed(found.definition)
        paths = self._index.trucks_with(found.definition.name, self._writer.target) if is_truck else []
        for path in {found.script.path, *(path for path in paths if path.parent == found.script.path.parent)}:
            with about_file(path):
                self._read(path)
                self._texts[path] = self._with_material(path, found.definition, wanted)

    def stage(self) -> list[Path]:
        """Stages the scripts that have changed, and returns them."""
        contents = {path: self._encode(path, text) for path, text in self._texts.items()}
        changed = [path for path, content in contents.items() if content != self._old_contents[path]]
        for path in changed:
            self._writer.staging.put_back(path, contents[path])
        return changed

    def _read(self, path: Path) -> None:
        if path not in self._texts:
            self._writer.staging.for_file(path).lock()
            content = self._old_contents[path] = path.read_bytes()
            self._texts[path] = text_in(content, self._index.encoding)
            lines = content.removeprefix(codecs.BOM_UTF8).splitlines()
            # Some encodings have two spellings for one character.
            self._old_lines[path] = {text_in(line, self._index.encoding): line for line in (*lines, b"\r", b"\n")}

    def _encode(self, path: Path, text: str) -> bytes:
        old = self._old_lines[path]
        lines = (old.get(line) or encode_name(line, self._index.encoding) for line in LINE_END.split(text))
        return codecs.BOM_UTF8 * self._old_contents[path].startswith(codecs.BOM_UTF8) + b"".join(lines)

    def _resolve(self, path: Path, wanted: Definition, text: str) -> Definition | None:
        return self._index.resolve_content(key_of(wanted), path, self._encode(path, text))

    def _with_material(self, path: Path, original: Definition, wanted: Definition) -> str:
        text: str | None = self._texts[path]
        resolve, line_end = partial(self._resolve, path, wanted), line_end_of(self._texts[path])
        if text and resolve(text) is None:
            if isinstance(original, Datablock):
                text = with_json_copy(text, original, wanted.name)
            elif is_managed(original):
                text = with_managed_copy(text, original.name, wanted.name, line_end)
            else:
                text = with_copy(text, original.name, wanted.name)
        current = resolve(text) if text else None
        if text and isinstance(current, Datablock) and isinstance(wanted, Datablock):
            return patch_json(text, current, wanted)
        if not (text and isinstance(current, Statement) and isinstance(wanted, Statement)):
            raise OvmeshError(CANNOT_CHANGE.format(original.name))
        if is_managed(current):
            return patch_truck(text, current, wanted, line_end)
        if patched := patch_script(text, wanted, resolve):
            return patched
        if not (rewritten := rewrite_material(text, wanted)):
            raise OvmeshError(CANNOT_CHANGE.format(original.name))
        self._writer.report.warn(REWRITTEN, wanted.name)
        return rewritten
