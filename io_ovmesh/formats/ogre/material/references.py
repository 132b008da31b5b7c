"""The files and the other definitions that a definition names."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

from ....files.suffixes import IMAGE_SUFFIXES
from ....model.material import Datablock, Definition, Statement
from .changes import property_key

Key = tuple[str, str]
"""A namespace and a name."""
NOT_MATERIALS = ("compute",)
CUBE_FACES = [["_fr", "_bk", "_lf", "_rt", "_up", "_dn"], ["_px", "_nx", "_py", "_ny", "_pz", "_nz"]]
MAX_FRAMES = 1_000
NAMED_BY = {
    "sampler_ref": "sampler",
    "shared_params_ref": "shared_params",
    "delegate": "program",
    "attach": "program",
    "shadow_caster_material": "material",
    "shadow_receiver_material": "material",
}


def namespace_of(keyword: str) -> str:
    return "program" if keyword.endswith("_program") else "material" if keyword == "hlms" else keyword


def key_of(definition: Definition) -> Key:
    if isinstance(definition, Datablock):
        return definition.keyword if definition.keyword in NOT_MATERIALS else "material", definition.name
    return namespace_of(definition.keyword), definition.name


def named(definition: Definition, name: str) -> Definition:
    if isinstance(definition, Datablock):
        return replace(definition, name=name)
    # More words after a material's name are the rest of a name that lacks its quotes.
    return replace(definition, values=(name, *(definition.values[1:] if definition.keyword != "material" else ())))


def needed_keys(definition: Definition) -> Iterator[Key]:
    """Yields the programs, samplers and materials that must be defined too."""
    for statement in definition.walk() if isinstance(definition, Statement) else ():
        yield from _keys_in_line(statement)


def _keys_in_line(statement: Statement) -> list[Key]:
    keyword, values = statement.keyword, statement.values
    if keyword.endswith("_program_ref"):
        return [("program", statement.name)]
    if keyword == "lighting_stage":
        rest = values[4 if statement.name == "normal_map" else 3 :]
        return [("sampler", value) for value in rest if value != "occlusion"][:1]
    return [(NAMED_BY[keyword], value) for value in values] if keyword in NAMED_BY else []


def rename_needs(definition: Definition, names: Mapping[Key, str]) -> Definition:
    """Returns the definition with other names for its `needed_keys`."""

    def rename(statement: Statement) -> Statement:
        new = {key[1]: names[key] for key in _keys_in_line(statement) if key in names}
        children = statement.children and tuple(map(rename, statement.children))
        return replace(statement, values=tuple(new.get(value, value) for value in statement.values), children=children)

    return rename(definition) if names and isinstance(definition, Statement) else definition


def frame_count(statement: Statement) -> int:
    """Returns how many files an `anim_texture` of the short form stands for, else 0."""
    values = statement.values
    is_series = statement.keyword == "anim_texture" and len(values) == 3 and values[1].isdecimal()
    return min(int(values[1][:9]), MAX_FRAMES) if is_series else 0


def texture_name(values: tuple[str, ...]) -> str:
    """Returns the first value; or more, where a name with blanks lacks its quotes."""
    count = next((number for number, value in enumerate(values, 1) if PurePosixPath(value).suffix[1:].isalpha()), 1)
    return " ".join(values[:count])


def _file_places(statement: Statement, in_hlms: bool) -> range:
    keyword, values = statement.keyword, statement.values
    if statement.children is not None or not values:
        return range(0)
    if keyword in ("texture", "source") or (in_hlms and "_map" in keyword and "." in values[0]):
        return range(1)
    if keyword in ("set_texture_alias", "set"):  # These are left only where a base is missing.
        return range(1, 2 if len(values) > 1 and values[1].lower().endswith(IMAGE_SUFFIXES) else 1)
    if keyword in ("cubic_texture", "anim_texture"):
        return range(1 if len(values) == 3 and values[1].isdecimal() else max(1, len(values) - 1))
    if keyword == "lighting_stage" and values[0] == "normal_map":
        return range(1, min(2, len(values)))
    if keyword in ("lighting_stage", "image_based_lighting") and "texture" in values[:-1]:
        return range(values.index("texture") + 1, values.index("texture") + 2)
    return range(0)


def _series(statement: Statement) -> list[list[str]]:
    """Returns what goes before the suffix, where one name stands for a cube's faces or an animation's frames."""
    keyword, values = statement.keyword, statement.values
    if frames := frame_count(statement):
        return [[f"_{number}" for number in range(frames)]]
    is_cube = (keyword == "cubic_texture" and len(values) < 3) or (keyword == "texture" and "cubic" in values[1:])
    is_cube = is_cube or keyword == "image_based_lighting"
    is_whole = any(value.lower().endswith((".dds", ".ktx")) for value in values)
    return CUBE_FACES if is_cube and not is_whole else [[""]]


def _lines_in_force(owner: Statement) -> Iterator[Statement]:
    """Yields the properties that no later one overrules, as a material's `texture` does that of its base."""
    yield from {property_key(line): line for line in owner.properties}.values()
    for block in owner.blocks:
        yield from _lines_in_force(block)


def file_references(definition: Definition) -> dict[str, list[list[str]]]:
    """Returns each texture or shader source as it is named, with each set of files that this may stand for."""
    if isinstance(definition, Datablock):
        return {name: [[name]] for name in _json_textures(definition.fields)}
    found = {}
    for statement in _lines_in_force(definition):
        for place in _file_places(statement, definition.keyword == "hlms"):
            name = texture_name(statement.values) if statement.keyword == "texture" else statement.values[place]
            found[name] = [[with_tail(name, tail) for tail in tails] for tails in _series(statement)]
    return found


def files_named_by(definition: Definition) -> set[str]:
    """Returns every file name that a definition's references may stand for."""
    return {name for sets in file_references(definition).values() for names in sets for name in names}


def plain_technique(textures: Iterable[str], *lines: Statement, scheme: str = "") -> Statement:
    """Returns a technique of one pass. Under a `scheme` that no game has, it is never drawn and only names files."""
    units = (Statement("texture_unit", (), (Statement("texture", (name,)),)) for name in textures)
    settings = [Statement("scheme", (scheme,))] if scheme else []
    return Statement("technique", (), (*settings, Statement("pass", (), (*lines, *units))))


def with_tail(name: str, tail: str) -> str:
    stem, dot, suffix = name.rpartition(".")
    return f"{stem}{tail}{dot}{suffix}" if dot else name + tail


def _json_textures(value: Any) -> Iterator[str]:
    for key, inner in value.items() if isinstance(value, dict) else ():
        if key == "texture" and (name := json_texture_name(inner)):
            yield name
        yield from _json_textures(inner)


def json_texture_name(value: Any) -> str:
    first = value[0] if isinstance(value, list) and value else value
    return first if isinstance(first, str) else ""


def with_files(definition: Definition, names: Mapping[str, str]) -> Definition:
    """Returns the definition with other names for its `file_references`."""

    def in_json(key: str, value: Any) -> Any:
        if key == "texture" and (name := json_texture_name(value)) and names.get(name, name) != name:
            return names[name]
        return {k: in_json(k, inner) for k, inner in value.items()} if isinstance(value, dict) else value

    def in_script(statement: Statement) -> Statement:
        if statement.children is not None:
            return replace(statement, children=tuple(map(in_script, statement.children)))
        values = list(statement.values)
        if statement.keyword == "texture" and values and (whole := texture_name(statement.values)) != values[0]:
            count = next(n for n in range(len(values) + 1) if " ".join(values[:n]) == whole)
            values[:count] = [whole]
        for place in _file_places(statement, definition.keyword == "hlms"):
            values[place] = names.get(values[place], values[place])
        return replace(statement, values=tuple(values))

    if isinstance(definition, Datablock):
        return replace(definition, fields=in_json("", definition.fields))
    return in_script(definition)


def to_plain(definition: Definition) -> Any:
    """Returns a definition as JSON can hold it."""
    if isinstance(definition, Datablock):
        return {"keyword": definition.keyword, "name": definition.name, "fields": definition.fields}
    children = None if definition.children is None else list(map(to_plain, definition.children))
    unresolved = [list(definition.bases), list(map(list, definition.imports))]
    return [definition.keyword, list(definition.values), children, *(unresolved if any(unresolved) else ())]


def from_plain(plain: Any) -> Any:
    if isinstance(plain, dict):
        return Datablock(**plain)
    keyword, values, children, *unresolved = plain
    bases, imports = unresolved or ((), ())
    children = None if children is None else tuple(map(from_plain, children))
    return Statement(keyword, tuple(values), children, tuple(bases), tuple(map(tuple, imports)))
