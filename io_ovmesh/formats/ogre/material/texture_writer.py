"""Gives textures their files in a target folder, without replacing one that is not ours."""

from collections.abc import Callable, Container, Iterator, Mapping
from pathlib import Path

from ....files.digests import digest_file
from ....files.game_layout import real_path
from ....files.names import fold, last_part, numbered, safe_file_name
from ....files.suffixes import IMAGE_SUFFIXES, SHADER_SUFFIXES
from ....model.errors import about_file
from ....model.material import Texture
from ..output_folder import OutputFolder
from .own_scripts import SHORT_DIGITS, short_digest
from .references import with_tail

LONGEST_SUFFIX = 16


class TextureWriter:
    """`protected` are files that must not change, because images are read from them."""

    def __init__(self, folder: OutputFolder, encoding: str, protected: Container[Path]) -> None:
        self.staging, self.finder, self.encoding, self.protected = folder.staging, folder.finder, encoding, protected
        self.folder, self._shader_folder = folder.textures, folder.scripts
        self._digests: dict[object, str] = {}
        self._claimed: dict[str, tuple[str, str]] = {}
        """By folded name: the name, and the digest of what this export means by it."""
        self._images: dict[str, str] = {}
        """By digest: the first name that an image got."""
        self._elsewhere: set[str] = set()

    def _path_of(self, name: str) -> Path:
        return (self._shader_folder if name.lower().endswith(SHADER_SUFFIXES) else self.folder) / name

    def digest_of(self, source: Texture | Path) -> str:
        key = source if isinstance(source, Path) else source.source
        if key not in self._digests:
            if isinstance(key, Path):
                with about_file(key):
                    self._digests[key] = digest_file(key)[:SHORT_DIGITS]
            elif isinstance(key, bytes):
                self._digests[key] = short_digest(key)
        return self._digests[key]

    def claim(self, texture: Texture, may_replace: Callable[[str, str], bool], may_share: bool = False) -> str:
        """Returns the name of a texture's file. `may_replace` is asked about a file's name and digest.

        With `may_share`, an image that the folder lacks takes the name of an identical one of this export.
        """
        own, usable, is_there = self.digest_of(texture), None, False
        for name in self.candidates(texture.name):
            if claim := self._claimed.get(fold(name)):
                if claim[1] == own:
                    return claim[0]
                continue
            there = self.finder.find_namesake(name, self.staging.named)
            if there is None or self.digest_of(there) == own:
                usable, is_there = there.name if there else usable or name, there is not None
                break
            is_free = (
                there == self._path_of(there.name) and real_path(there) not in self.protected and not there.is_symlink()
            )
            if usable is None and is_free and may_replace(there.name, self.digest_of(there)):
                usable = there.name
        assert usable is not None
        if usable.lower().endswith(IMAGE_SUFFIXES):
            first = self._images.setdefault(own, usable)
            usable = first if may_share and not is_there else usable
        self._claimed[fold(usable)] = usable, own
        return usable

    def claim_series(self, reference: str, members: Mapping[str, Texture]) -> str:
        """Returns the one name for a cube's faces or an animation's frames, given by what follows that name."""

        def fits(name: str, texture: Texture) -> bool:
            claim, there = self._claimed.get(fold(name)), self.finder.find_namesake(name, self.staging.named)
            return (claim[1] if claim else self.digest_of(there or texture)) == self.digest_of(texture)

        names = self.candidates(reference)
        chosen = next(name for name in names if all(fits(with_tail(name, tail), t) for tail, t in members.items()))
        for tail, texture in members.items():
            self._claimed[fold(with_tail(chosen, tail))] = with_tail(chosen, tail), self.digest_of(texture)
        return chosen

    def candidates(self, reference: str) -> Iterator[str]:
        wanted = last_part(reference).encode(self.encoding, "replace").decode(self.encoding)
        stem, dot, suffix = wanted.rpartition(".") if "." in wanted else (wanted, "", "")
        return numbered(safe_file_name(stem), dot and dot + safe_file_name(suffix)[:LONGEST_SUFFIX])

    def is_claimed(self, name: str) -> bool:
        return fold(name) in self._claimed

    def reserve(self, name: str, texture: Texture) -> None:
        """Notes that the game has, or is about to get, an image under a name, so that it needs no copy."""
        self._claimed[fold(name)] = name, self.digest_of(texture)
        self._elsewhere.add(name)

    def stage(self, name: str, texture: Texture) -> bool:
        """Writes a texture; False if the folder holds this file already."""
        path = self._path_of(name)
        if path in self.staging:
            return True
        if name in self._elsewhere or self.digest_of(path) == self.digest_of(texture):
            return False
        if texture.path:
            self.staging.copy(texture.path, path)
        else:
            self.staging.write(path, texture.content or b"")
        return True
