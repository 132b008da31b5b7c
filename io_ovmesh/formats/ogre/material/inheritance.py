"""Resolves inheritance, variables and texture aliases as Ogre's script compiler does."""

import re
from collections import ChainMap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from ....model.errors import OvmeshError
from ....model.material import Statement
from .budget import Budget
from .references import frame_count
from .syntax import DEEPEST_NESTING, Node, Problem, children_of, unquote, words_of

STEPS_PER_FRAME = 10
"""Each frame of an animated texture is a file to be searched for."""
LONGEST_CHAIN = 4 * DEEPEST_NESTING
BaseFinder = Callable[[str], "tuple[Node, BaseFinder] | None"]


class Resolver:
    """Resolves one definition. A base comes with the means to find its own bases, which may be in another file.

    What a missing base or import may give a meaning to stays as it is written: variables, aliases and the base's name.
    """

    def __init__(self, problems: list[Problem], budget: Budget, missing_imports: Sequence[tuple[str, str]]) -> None:
        self.problems, self._missing_imports = problems, tuple(missing_imports)
        self._step = budget.for_definition().spend
        self._line = 0
        self._lacks_base = self._lacks_variable = False

    def resolve(self, node: Node, find_base: BaseFinder, global_variables: Mapping[str, str]) -> Statement:
        self._line = node.line
        statement = self._expand(self._inherit(node, find_base, (), frozenset()), global_variables)
        children = statement.children or ()
        aliases = {c.name: c.values[1] for c in children if c.keyword == "set_texture_alias" and len(c.values) > 1}
        if self._lacks_base or (self._lacks_variable and self._missing_imports):
            return with_aliases(replace(statement, imports=self._missing_imports), aliases)
        if not aliases:
            return statement
        kept = tuple(child for child in children if child.keyword != "set_texture_alias")
        return with_aliases(replace(statement, children=kept), aliases)

    def _inherit(self, node: Node, find_base: BaseFinder, chain: tuple[int, ...], outer: frozenset[str]) -> Node:
        if node.children is None:
            self._step()
            return node
        self._step(1 + (len(outer) + len(node.variables)) // 32 + len(node.bases))
        if id(node) in chain:
            raise OvmeshError(f"{node.name!r} inherits from itself")
        if len(chain) > LONGEST_CHAIN:
            raise OvmeshError("its inheritance is nested too deeply")
        chain, inner = (*chain, id(node)), outer.union(node.variables)
        children = [self._inherit(child, find_base, chain, inner) for child in node.children]
        result = replace(node, children=children, bases=[])
        for name in reversed(node.bases):
            if found := find_base(name):
                result = self._overlay(self._inherit(*found, chain, frozenset()), result, outer)
            else:
                self.problems.append(Problem(self._line, f"the base {name!r} was not found"))
                result.bases, self._lacks_base = [name, *result.bases], True
        return result

    def _overlay(self, base: Node, child: Node, outer: frozenset[str]) -> Node:
        """Lays a child over its base. `outer` names the variables set around `child`, which win over the base's."""
        self._step(len(children_of(base)) * (1 + len(children_of(child)) // 8))
        variables = {name: value for name, value in base.variables.items() if name not in outer} | child.variables
        inherited = [node for node in children_of(base) if node.children is not None]
        own, partners = _pair(inherited, [node for node in children_of(child) if node.children is not None])
        objects, place = list(own), 0
        for number, node in enumerate(inherited):
            if number in partners:
                place = next(n for n, other in enumerate(objects) if other is partners[number])
                objects[place] = self._overlay(node, partners[number], outer.union(variables))
            else:
                objects.insert(place, node)
            place += 1
        properties = [node for node in (*children_of(base), *children_of(child)) if node.children is None]
        return replace(child, children=properties + objects, variables=variables, bases=base.bases + child.bases)

    def _expand(self, node: Node, variables: Mapping[str, str]) -> Statement:
        self._step(1 + sum(map(len, node.words)) // 64 + len(node.words) // 8)
        scope = ChainMap(node.variables, variables) if node.variables else variables  # type: ignore[arg-type]
        keyword, *values = self._expand_words([node.keyword], scope) or [""]
        values += self._expand_words(node.words, scope)
        if node.children is None:
            statement = Statement(keyword, tuple(values))
            self._step(STEPS_PER_FRAME * frame_count(statement))
            return statement
        settings = [Statement("set", setting) for setting in node.variables.items() if self._lacks_base]
        children = (self._expand(child, scope) for child in node.children if not child.abstract)
        lines = (*settings, *(child for child in children if child.keyword))
        return Statement(keyword, tuple(values), lines, tuple(node.bases))

    def _expand_words(self, words: list[str], variables: Mapping[str, str], depth: int = 0) -> list[str]:
        expanded = []
        for word in words:
            if not word.startswith("$"):
                expanded.append(unquote(word))
            elif word not in variables:
                self.problems.append(Problem(self._line, f"the variable {word} is not set"))
                self._lacks_variable = True
                expanded += [word] if self._lacks_base or self._missing_imports else []
            elif depth > DEEPEST_NESTING:
                raise OvmeshError(f"the variable {word} refers to itself")
            else:
                self._step(1 + len(variables[word]) // 16)
                expanded += self._expand_words(words_of(variables[word]), variables, depth + 1)
        return expanded


def _matches(pattern: str, name: str) -> bool:
    if "*" not in pattern:
        return pattern == name
    first, *middle, last = map(re.escape, pattern.split("*"))
    return re.fullmatch(first + "".join(f"(?>.*?{part})" for part in middle) + f".*{last}", name) is not None


def _pair(inherited: list[Node], own: list[Node]) -> tuple[list[Node], dict[int, Node]]:
    """Returns the child's objects with wildcards spelled out, and which of them overrides each inherited one."""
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
    if statement.children is None or not aliases:
        return statement
    if statement.keyword != "texture_unit":
        return replace(statement, children=tuple(with_aliases(child, aliases) for child in statement.children))
    alias = (*statement.get("texture_alias"), statement.name)[0]
    if alias not in aliases:
        return statement
    kind = "cubic_texture" if statement.get("cubic_texture") else "texture"
    texture = Statement(kind, (aliases[alias], *statement.get(kind)[1:]))
    return replace(statement, children=(texture, *(child for child in statement.children if child.keyword != kind)))
