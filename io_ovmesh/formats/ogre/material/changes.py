"""The differences between two definitions, which can be carried over to a third."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from ....model.material import Datablock, Definition, Statement

Address = tuple[tuple[str, int], ...]
"""From the outside in: the keyword of each object, and its number among those of that keyword."""
REPEATED = ("set", "set_texture_alias", "wave_xform", "lighting_stage", "param_")
"""The starts of properties that may stand several times, each for what its first value names."""
DEFAULTS = {
    **dict.fromkeys(("ambient", "diffuse"), "1 1 1"),
    "specular": "0 0 0 0",
    "emissive": "0 0 0",
    "lighting": "on",
    "cull_hardware": "clockwise",
    "scene_blend": "one zero",
    "depth_write": "on",
    "alpha_rejection": "always_pass 0",
    "tex_coord_set": "0",
    "tex_address_mode": "wrap",
    "filtering": "bilinear",
    "env_map": "off",
    "scale": "1 1",
    "scroll": "0 0",
    "rotate": "0",
    "alpha_op_ex": "modulate src_texture src_current",
}
"""Ogre's own, which count as no line. One that is inherited cannot be removed, only overruled."""


class Change(NamedTuple):
    """A property or object that is added, replaced or removed within the object at `address`."""

    address: Address
    old: Statement | None
    new: Statement | None
    number: int = 0
    """Of an object that is removed."""


def property_key(line: Statement) -> tuple[str, ...]:
    return (line.keyword, line.name) if line.keyword.startswith(REPEATED) else (line.keyword,)


def _properties(owner: Statement) -> dict[tuple[str, ...], Statement]:
    lines = {property_key(line): line for line in owner.properties}
    return {key: line for key, line in lines.items() if " ".join(line.values) != DEFAULTS.get(line.keyword)}


def changes_between(old: Statement, new: Statement, address: Address = ()) -> Iterator[Change]:
    """Yields what makes one object mean the same as another. Their own names do not count."""
    before, after = _properties(old), _properties(new)
    for key in after | before:
        if before.get(key) != after.get(key):
            yield Change(address, before.get(key), after.get(key))
    for keyword in dict.fromkeys(block.keyword for block in old.blocks + new.blocks):
        olds, news = list(enumerate(old.objects(keyword))), new.objects(keyword)
        while len(olds) > len(news):
            place = next((n for n, (_, block) in enumerate(olds) if block not in news[n : n + 1]), -1)
            number, block = olds.pop(place if olds[-1][1] in news[-1:] else -1)
            yield Change(address, block, None, number)
        for (number, block), other in zip(olds, news, strict=False):
            if block.values == other.values:
                yield from changes_between(block, other, (*address, (keyword, number)))
            else:
                yield Change(address, block, None, number)
                yield Change(address, None, other)
        yield from (Change(address, None, block) for block in news[len(olds) :])


def with_changes(owner: Statement, changes: Iterable[Change]) -> Statement:
    """Returns an object with the changes made. It raises LookupError if it lacks an object that they are in."""
    changes = list(changes)
    children: list[Statement | None] = list(owner.children or ())

    def place_of(keyword: str, number: int) -> int:
        places = [n for n, c in enumerate(owner.children or ()) if c.keyword == keyword and c.children is not None]
        return places[number]

    for step in dict.fromkeys(change.address[0] for change in changes if change.address):
        inner = [change._replace(address=change.address[1:]) for change in changes if change.address[:1] == (step,)]
        children[place_of(*step)] = with_changes(owner.objects(step[0])[step[1]], inner)
    for _, old, new, number in (change for change in changes if not change.address):
        if (line := new or old) and line.children is None:
            same = [
                n for n, c in enumerate(children) if c and c.children is None and property_key(c) == property_key(line)
            ]
            children = [None if n in same else child for n, child in enumerate(children)]
            if same:
                children[same[-1]] = new
                continue
        elif old:
            children[place_of(old.keyword, number)] = None
        children.append(new)
    kept = sorted(filter(None, children), key=lambda child: child.children is not None)
    return replace(owner, children=tuple(kept)) if changes else owner


def merge_fields(base: Any, ours: Any, theirs: Any) -> Any:
    """Returns `theirs` with what `ours` has changed of `base`. These are JSON values, and None is an absent one."""
    if ours == base:
        return theirs
    if not (isinstance(ours, dict) and isinstance(theirs, dict)):
        return ours
    base = base if isinstance(base, dict) else {}
    merged = {key: merge_fields(base.get(key), ours.get(key), theirs.get(key)) for key in theirs | ours}
    return {key: value for key, value in merged.items() if value is not None}


def merge(base: Definition, ours: Definition, theirs: Definition) -> Definition:
    """Returns `theirs` with what `ours` has changed of `base`; just `ours` where the two have too little in common."""
    if isinstance(base, Datablock) and isinstance(ours, Datablock) and isinstance(theirs, Datablock):
        is_alike = ours.keyword == theirs.keyword
        return replace(ours, fields=merge_fields(base.fields, ours.fields, theirs.fields)) if is_alike else ours
    if not (isinstance(base, Statement) and isinstance(ours, Statement) and isinstance(theirs, Statement)):
        return ours
    changes = list(changes_between(base, ours))
    # An object that an earlier export has added or removed must not be so again.
    if any((c.new or c.old or base).children is not None for c in changes) and not is_same(base, theirs):
        return ours
    try:
        return with_changes(theirs, changes)
    except LookupError:
        return ours


def is_same(first: Definition, second: Definition) -> bool:
    """Tells whether two definitions mean the same, but for their names."""
    if isinstance(first, Statement) and isinstance(second, Statement):
        return not any(changes_between(first, second))
    return isinstance(first, Datablock) and isinstance(second, Datablock) and first == replace(second, name=first.name)


def in_order(statement: Statement) -> Statement:
    """Returns an object with only the properties that count, in an order that does not depend on its script."""
    if statement.children is None:
        return statement
    lines = [line for _, line in sorted(_properties(statement).items(), key=lambda item: item[0])]
    blocks = sorted(statement.blocks, key=lambda block: block.keyword)
    return replace(statement, children=(*lines, *map(in_order, blocks)))
