"""The `managedmaterials` of a Rigs of Rods vehicle file, which the game itself turns into materials."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ....model.material import Definition, Material, Statement
from .references import plain_technique

TRUCK_SUFFIXES = (".truck", ".load", ".trailer", ".car", ".boat", ".airplane", ".train", ".machine", ".fixed")
MANAGED = "managed_material"
"""The property by which a definition says that it is one. No script ever gets it."""
KINDS = ("flexmesh_standard", "flexmesh_transparent", "mesh_standard", "mesh_transparent")
MANAGED_FIELDS = {"base_texture", "alpha_texture", "alpha_mode", "blends_with_depth", "two_sided"}
"""Those of `Material` that a managed material has a word for."""
OPTIONS = "set_managedmaterials_options"
LINE = re.compile(r"[^\r\n]+")
WORD = re.compile(r"[^ \t:|,]+")
TRANSPARENT = (Statement("scene_blend", ("alpha_blend",)), Statement("depth_write", ("off",)))


class ManagedLine(NamedTuple):
    """A name, a kind, the diffuse texture, and then those for damage and specular."""

    words: list[re.Match[str]]
    line: re.Match[str]
    two_sided: bool

    @property
    def name(self) -> str:
        return self.words[0][0]


def is_managed(definition: Definition) -> bool:
    return isinstance(definition, Statement) and bool(definition.get(MANAGED))


def managed_lines(text: str) -> Iterator[ManagedLine]:
    """Yields the materials of a vehicle file. No line of another section has one of KINDS as its second word."""
    in_section = two_sided = False
    closing = ""
    for line in LINE.finditer(text):
        words = list(WORD.finditer(text, *line.span()))
        keyword = words[0][0].lower() if words else ";"
        if closing or keyword.startswith((";", "/")):
            closing = "" if keyword == closing else closing
        elif keyword in ("comment", "description") and len(words) == 1:
            closing = f"end_{keyword}"
        elif keyword == "managedmaterials":
            in_section = True
        elif keyword == OPTIONS and len(words) > 1:
            two_sided = not words[1][0].startswith("0")
        elif in_section and len(words) > 2 and words[1][0] in KINDS:
            end = next((n for n, word in enumerate(words) if n > 2 and word[0].startswith((";", "//"))), len(words))
            yield ManagedLine(words[: min(end, 5 if words[1][0].startswith("flex") else 4)], line, two_sided)


def to_definition(managed: ManagedLine) -> Statement:
    name, kind, *textures = (word[0] for word in managed.words)
    return _define(name, kind, textures, managed.two_sided)


def _define(name: str, kind: str, textures: list[str], two_sided: bool) -> Statement:
    """Returns a material that looks as the undamaged vehicle does. A second technique names the other textures."""

    lines = TRANSPARENT * kind.endswith("transparent") + (Statement("cull_hardware", ("none",)),) * two_sided
    others = [other for other in textures[1:] if not other.startswith("-")]
    hidden = [plain_technique(others, scheme=MANAGED)] if others else []
    return Statement("material", (name,), (Statement(MANAGED, (kind,)), plain_technique(textures[:1], *lines), *hidden))


def _settings_of(material: Statement) -> tuple[str, list[str], bool]:
    textures = [line.name for line in material.walk() if line.keyword == "texture"]
    return material.get(MANAGED)[0], textures, any(line.keyword == "cull_hardware" for line in material.walk())


def with_managed_look(old: Statement, look: Material) -> Statement:
    """Returns a managed material with as much of a look as it can hold."""
    kind, (diffuse, *others), _ = _settings_of(old)
    kind = kind.split("_")[0] + ("_standard" if look.alpha_mode == "OPAQUE" else "_transparent")
    return _define(old.name, kind, [look.base_texture.name if look.base_texture else diffuse, *others], look.two_sided)


def as_script_material(managed: Statement) -> Statement:
    """Returns a material that a script can define, and that looks the same."""
    return Statement("material", managed.values, tuple(managed.objects("technique")[:1]))


def with_managed_copy(text: str, name: str, new_name: str, line_end: str) -> str:
    """Returns a vehicle file with a copy after each line of a material. Each configuration may have one."""
    for old in reversed([managed for managed in managed_lines(text) if managed.name == name]):
        copy = text[old.line.start() : old.words[0].start()] + new_name + text[old.words[0].end() : old.line.end()]
        text = text[: old.line.end()] + line_end + copy + text[old.line.end() :]
    return text


def patch_truck(text: str, current: Statement, wanted: Statement, line_end: str) -> str:
    """Returns a vehicle file whose material has the texture, transparency and sides of `wanted`, if they are new."""
    (old_kind, old_textures, had_two_sides), (new_kind, textures, two_sided) = map(_settings_of, (current, wanted))
    for old in reversed([managed for managed in managed_lines(text) if managed.name == wanted.name]):
        (start, end), (_, kind, diffuse, *_) = old.line.span(), old.words
        line = text[start : kind.start()] + (new_kind if kind[0] == old_kind else kind[0])
        line += text[kind.end() : diffuse.start()] + (textures[0] if diffuse[0] == old_textures[0] else diffuse[0])
        line += text[diffuse.end() : end]
        if two_sided not in (had_two_sides, old.two_sided):
            line = line_end.join((f"{OPTIONS} {two_sided:d}", line, f"{OPTIONS} {old.two_sided:d}"))
        text = text[:start] + line + text[end:]
    return text
