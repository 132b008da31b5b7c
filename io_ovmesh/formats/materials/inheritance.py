"""Resolves inheritance, variables and texture aliases as Ogre's script compiler does."""

import re
from collections import ChainMap
from collections.abc import Callable, Mapping
from dataclasses import replace

from ...model.errors import OvmeshError
from ...model.material import Statement
from .syntax import DEEPEST_NESTING, Node, Problem, children_of, unquoted, words_of

MOST_STEPS = 50_000
"""For one definition. A few lines that inherit or expand each other can otherwise make billions."""
LONGEST_CHAIN = 4 * DEEPEST_NESTING
BaseFinder = Callable[[str], "tuple[Node, BaseFinder] | None"]


class Resolver:
    """For one definition. A base comes with the means to find its own bases, which may be in another file."""

    def __init__(self, problems: list[Problem]) -> None:
        self.problems = problems
        self._steps = self._line = 0

    def resolve(self, node: Node, find_base: BaseFinder, global_variables: Mapping[str, str]) -> Statement:
        self._line = node.line
        statement = self._expanded(self._inherited(node, find_base, (), frozenset()), global_variables)
        children = statement.children or ()
        aliases = {c.name: c.values[1] for c in children if c.keyword == "set_texture_alias" and len(c.values) > 1}
        if not aliases:
            return statement
        kept = tuple(child for child in children if child.keyword != "set_texture_alias")
        return with_aliases(replace(statement, children=kept), aliases)

    def _step(self, count: int = 1) -> None:
        self._steps += count
        if self._steps > MOST_STEPS:
            raise OvmeshError("its inheritance or variables grow without bounds")

    def _inherited(self, node: Node, find_base: BaseFinder, chain: tuple[int, ...], outer: frozenset[str]) -> Node:
        self._step()
        if node.children is None:
            return node
        if id(node) in chain:
            raise OvmeshError(f"{node.name!r} inherits from itself")
        if len(chain) > LONGEST_CHAIN:
            raise OvmeshError("its inheritance is nested too deeply")
        chain, inner = (*chain, id(node)), outer.union(node.variables)
        result = replace(node, children=[self._inherited(child, find_base, chain, inner) for child in node.children])
        for name in reversed(node.bases):
            if found := find_base(name):
                result = self._overlaid(self._inherited(*found, chain, frozenset()), result, outer)
            else:
                self.problems.append(Problem(self._line, f"the base {name!r} was not found"))
        return result

    def _overlaid(self, base: Node, child: Node, outer: frozenset[str]) -> Node:
        """`outer` names the variables that the objects around `child` set, which win over the base's."""
        self._step(len(children_of(base)) * (1 + len(children_of(child)) // 8))
        variables = {name: value for name, value in base.variables.items() if name not in outer} | child.variables
        inherited = [node for node in children_of(base) if node.children is not None]
        own, partners = _paired(inherited, [node for node in children_of(child) if node.children is not None])
        objects, place = list(own), 0
        for number, node in enumerate(inherited):
            if number in partners:
                place = next(n for n, other in enumerate(objects) if other is partners[number])
                objects[place] = self._overlaid(node, partners[number], outer.union(variables))
            else:
                objects.insert(place, node)
            place += 1
        properties = [node for node in (*children_of(base), *children_of(child)) if node.children is None]
        return replace(child, children=properties + objects, variables=variables)

    def _expanded(self, node: Node, variables: Mapping[str, str]) -> Statement:
        self._step()
        scope = ChainMap(node.variables, variables) if node.variables else variables  # type: ignore[arg-type]
        keyword, *values = self._words([node.keyword], scope) or [""]
        values += self._words(node.words, scope)
        if node.children is None:
            return Statement(keyword, tuple(values))
        children = (self._expanded(child, scope) for child in node.children if not child.abstract)
        return Statement(keyword, tuple(values), tuple(child for child in children if child.keyword))

    def _words(self, words: list[str], variables: Mapping[str, str], depth: int = 0) -> list[str]:
        expanded = []
        for word in words:
            if not word.startswith("$"):
                expanded.append(unquoted(word))
            elif word not in variables:
                self.problems.append(Problem(self._line, f"the variable {word} is not set"))
            elif depth > DEEPEST_NESTING:
                raise OvmeshError(f"the variable {word} refers to itself")
            else:
                self._step(1 + len(variables[word]) // 16)
                expanded += self._words(words_of(variables[word]), variables, depth + 1)
        return expanded


def _matches(pattern: str, name: str) -> bool:
    if "*" not in pattern:
        return pattern == name
    first, *middle, last = map(re.escape, pattern.split("*"))
    return re.fullmatch(first + "".join(f"(?>.*?{part})" for part in middle) + f".*{last}", name) is not None


def _paired(inherited: list[Node], own: list[Node]) -> tuple[list[Node], dict[int, Node]]:
    """The child's objects with wildcards spelled out, and which of them overrides each inherited one."""
    partners: dict[int, Node] = {}
    objects, unnamed, furthest = [], [], 0
    for node in own:
        free = (n for n, other in enumerate(inherited) if other.keyword == node.keyword and n not in partners)
        matches = [number for number in free if node.name and _matches(node.name, inherited[number].name)]
        if "*" in node.name:
            partners |= {number: replace(node, words=inherited[number].words) for number in matches}
            objects += [partners[number] for number in matches]
        else:
            del matches[1:]
            partners |= dict.fromkeys(matches, node)
            objects.append(node)
        furthest = max([furthest, *matches])
        if not node.name:
            unnamed.append((node, furthest))
    for node, start in unnamed:
        for number, other in enumerate(inherited[start:], start):
            if other.keyword == node.keyword and not other.name and number not in partners:
                partners[number] = node
                break
    return objects, partners


def with_aliases(statement: Statement, aliases: Mapping[str, str]) -> Statement:
    """Gives each texture unit the texture of its alias, which by default is its name."""
    if statement.children is None:
        return statement
    if statement.keyword != "texture_unit":
        return replace(statement, children=tuple(with_aliases(child, aliases) for child in statement.children))
    alias = (*statement.get("texture_alias"), statement.name)[0]
    if alias not in aliases:
        return statement
    kind = "cubic_texture" if statement.get("cubic_texture") else "texture"
    texture = Statement(kind, (aliases[alias], *statement.get(kind)[1:]))
    return replace(statement, children=(texture, *(child for child in statement.children if child.keyword != kind)))
