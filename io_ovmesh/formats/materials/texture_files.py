"""Gives textures their files in a target folder, without replacing one that is not ours."""

import hashlib
import shutil
from collections.abc import Callable, Container
from itertools import count
from pathlib import Path

from ...files.lookup import ResourceFinder
from ...files.names import last_part, safe_file_name
from ...files.staging import Staging
from ...model.errors import about_file
from ...model.material import Texture
from .own_scripts import digest


class TextureFiles:
    """`target` is the exported file. `protected` are files that must not change, because images are read from them."""

    def __init__(
        self, target: Path, encoding: str, finder: ResourceFinder, staging: Staging, protected: Container[Path]
    ) -> None:
        self.target, self.encoding, self.finder, self.staging = target, encoding, finder, staging
        self.protected = protected
        self._digests: dict[object, str] = {}
        self._claimed: dict[str, tuple[str, str]] = {}
        """By folded name: the name, and the digest of what this export means by it."""

    def digest_of(self, source: Texture | Path) -> str:
        key = source if isinstance(source, Path) else source.source
        if key not in self._digests:
            if isinstance(key, Path):
                with about_file(key), key.open("rb") as file:
                    self._digests[key] = hashlib.file_digest(file, "sha256").hexdigest()[: len(digest(b""))]
            elif isinstance(key, bytes):
                self._digests[key] = digest(key)
        return self._digests[key]

    def name_for(self, texture: Texture, may_replace: Callable[[str, str], bool]) -> str:
        """`may_replace` is asked about a file's name and digest."""
        wanted = last_part(texture.name).encode(self.encoding, "replace").decode(self.encoding)
        stem, dot, suffix = wanted.rpartition(".") if "." in wanted else (wanted, "", "")
        stem, suffix = safe_file_name(stem), dot and dot + safe_file_name(suffix)[:16]
        own, usable = self.digest_of(texture), None
        for number in count(1):
            name = f"{stem}_{number}{suffix}" if number > 1 else stem + suffix
            if claim := self._claimed.get(name.casefold()):
                if claim[1] == own:
                    return claim[0]
                continue
            there = self.finder.find(name, self.target)
            if there is None or self.digest_of(there) == own:
                usable = there.name if there else usable or name
                break
            is_free = there.parent == self.folder and there.resolve() not in self.protected
            if usable is None and is_free and may_replace(there.name, self.digest_of(there)):
                usable = there.name
        assert usable is not None
        self._claimed[usable.casefold()] = usable, own
        return usable

    @property
    def folder(self) -> Path:
        return self.finder.places(self.target)[0]

    def stage(self, name: str, texture: Texture) -> bool:
        """False if the folder holds this file already."""
        path = self.folder / name
        if path in self.staging:
            return True
        if path.is_file() and self.digest_of(path) == self.digest_of(texture):
            return False
        if texture.path:
            with about_file(texture.path):
                shutil.copyfile(texture.path, self.staging.reserve(path))
        else:
            self.staging.write(path, texture.content or b"")
        return True
