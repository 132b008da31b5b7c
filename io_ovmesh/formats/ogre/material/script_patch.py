"""Changes one material in the text of an Ogre script, and leaves every other character as it is.

Bases, variables and aliases decide which line has the last word. So each way to make a change is tried, the least
first, and the one stands after which the material resolves as it should.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import product

from ....model.material import Definition, Statement
from .changes import DEFAULTS, Address, Change, changes_between
from .syntax import TOKEN, Node, children_of, parse, quote, statement_text, unquote, with_plain_line_ends

REST_OF_LINE = re.compile(r"[ \t]*(//[^\r\n]*)?(\r\n|\n|\r)")
Resolve = Callable[[str], Definition | None]
"""Returns what the material is, given the text of its script."""


def line_end_of(text: str) -> str:
    return match[0] if (match := re.search(r"\r\n|\n|\r", text)) else "\n"


def indent_at(text: str, offset: int) -> str:
    """Returns the blanks that start the line of an offset."""
    line = text[max(text.rfind("\n", 0, offset), text.rfind("\r", 0, offset)) + 1 : offset]
    return line[: len(line) - len(line.lstrip(" \t"))]


def _node_of(text: str, name: str) -> Node | None:
    nodes = [
        n for n in children_of(parse(text, [])) if n.keyword in ("material", "hlms") and not n.abstract and n.close
    ]
    return next((n for n in nodes if n.name == name), None) or next((n for n in nodes if n.whole_name == name), None)


def with_copy(text: str, name: str, new_name: str) -> str | None:
    """Returns a script that ends in a copy of one of its materials."""
    if (node := _node_of(text, name)) is None:
        return None
    own, end = text[node.start : node.close + 1], line_end_of(text)
    spellings = "|".join(map(re.escape, (f'"{name}"', quote(name), name)))
    copy = re.sub(rf"(?<=[ \t])(?:{spellings})", lambda _: quote(new_name), own, count=1)
    return text + end * (1 if text.endswith(end) else 2) + copy + end


def patch_script(text: str, wanted: Statement, resolve: Resolve) -> str | None:
    """Returns a script whose material of this name means the same as `wanted`; None if no lines can do that."""

    def missing(candidate: str) -> tuple[Statement, list[Change]] | None:
        found = resolve(candidate)
        return (found, list(changes_between(found, wanted))) if isinstance(found, Statement) else None

    state = missing(text)
    while state and state[1]:
        (current, changes), node = state, _node_of(text, wanted.name)
        goals = {change.new for change in changes}
        tried = ((c, missing(c)) for c in (_Patcher(text, node, current).ways(changes[0]) if node else ()))
        better = ((c, s) for c, s in tried if s and len(s[1]) < len(changes) and goals >= {n.new for n in s[1]})
        text, state = next(better, (text, None))
    return text if state else None


def rewrite_material(text: str, wanted: Statement) -> str | None:
    """Returns a script with the whole of `wanted` in place of its material of that name."""
    if (node := _node_of(text, wanted.name)) is None:
        return None
    lines = statement_text(wanted, 0, wanted.is_unresolved)
    return text[: node.start] + lines.rstrip("\n").replace("\n", line_end_of(text)) + text[node.close + 1 :]


def _nodes_at(node: Node, address: Address) -> list[Node]:
    """Returns the objects of a material's own text that may be the one at an address, the likeliest first."""
    nodes = [node]
    for keyword, number in address:
        groups = ([c for c in children_of(one) if c.keyword == keyword and c.close] for one in nodes)
        nodes = [child for group in groups for _, child in sorted(enumerate(group), key=lambda p: p[0] != number)]
    return nodes


class _Patcher:
    """`node` is the material as `text` has it, and `current` what that resolves to."""

    def __init__(self, text: str, node: Node, current: Statement) -> None:
        self.text, self.node, self.current = text, node, current

    def ways(self, change: Change) -> Iterator[str]:
        """Yields the texts that may have the change."""
        address, old, new, _ = change
        if new and not old and new.keyword in DEFAULTS:
            values = (self._objects_on(address)[-1][0] if address else self.current).get(new.keyword)
            old = Statement(new.keyword, values) if values else None
        own = (child for owner in _nodes_at(self.node, address) for child in reversed(children_of(owner)))
        lines = [line for line in own if old and line.keyword == old.keyword]
        yield from map(self._remove, lines)
        if old and new:
            yield from self._replace_words(old, new)
        if new:
            yield from (self._replace_line(line, new) for line in lines)
            yield from self._add(address, new)
        elif old and old.keyword in DEFAULTS:
            default = Statement(old.keyword, tuple(DEFAULTS[old.keyword].split()))
            yield from self.ways(change._replace(new=default))
        if new and new.keyword == "texture" and address:
            unit = self._objects_on(address)[-1][0]
            alias = (*unit.get("texture_alias"), unit.name)[0]
            yield self._insert(self.node, [Statement("set_texture_alias", (alias, new.name))])

    def _replace_words(self, old: Statement, new: Statement) -> Iterator[str]:
        """Replaces the value of a variable, or the one word that differs, such as a file's name."""
        pairs = [(a, b) for a, b in zip(old.values, new.values, strict=False) if a != b]
        words = dict(pairs) if len(pairs) == 1 and len(old.values) == len(new.values) else {}
        previous = ""
        for token in TOKEN.finditer(with_plain_line_ends(self.text), self.node.end, self.node.close):
            word, value = unquote(token[0]), None
            if previous.startswith("$") and word.split() == list(old.values):
                value = '"' + " ".join(new.values) + '"'
            elif word in words:
                value = f'"{words[word]}"' if token[0] != word else quote(words[word])
            if value:
                yield self.text[: token.start()] + value + self.text[token.end() :]
            previous = token[0]

    def _replace_line(self, line: Node, new: Statement) -> str:
        keyword = re.match(r"\S+[ \t]*", self.text[line.start : line.end])
        start = keyword[0] if keyword and keyword[0][-1].isspace() else f"{new.keyword} "
        return self.text[: line.start] + start + " ".join(map(quote, new.values)) + self.text[line.end :]

    def _remove(self, node: Node) -> str:
        before, after = self.text[: node.start], self.text[node.close + 1 if node.close else node.end :]
        rest = re.match(r"[ \t]*(\r\n|\n|\r)", after)
        is_alone = rest and before.rstrip(" \t").endswith(("\n", "\r"))
        return before.rstrip(" \t") + after[rest.end() :] if rest and is_alone else before + after

    def _objects_on(self, address: Address) -> list[tuple[Statement, int]]:
        """Returns each object on the way to an address, and how many without a name come before it."""
        owner, found = self.current, []
        for keyword, number in address:
            siblings = owner.objects(keyword)
            owner = siblings[number]
            found.append((owner, sum(not sibling.name for sibling in siblings[:number])))
        return found

    def _add(self, address: Address, new: Statement) -> Iterator[str]:
        """Adds to the material's own object, or else to new ones that override those of its base."""
        objects, added = self._objects_on(address), [new]
        for depth in reversed(range(len(address) + 1)):
            for owner in _nodes_at(self.node, address[:depth]):
                # Ogre pairs objects without names in turn, so an empty one stands for each that is passed over.
                # Those that override come in the order that the material gives them, not in that of its base.
                later = (child.start for child in children_of(owner) if child.close and depth < len(address))
                for before, start in product((0, *later), range(len(added))):
                    yield self._insert(owner, added[start:], before)
                if new.children is not None and depth == len(address):
                    siblings = (objects[-1][0] if objects else self.current).objects(new.keyword)
                    for count in range(1, len(siblings) + 1):
                        empties = [replace(sibling, children=()) for sibling in siblings[-count:]]
                        yield self._insert(owner, [*empties, new])
            if depth:
                block, unnamed = objects[depth - 1]
                if new.children is not None and depth == len(address):
                    added = [*(replace(sibling, children=()) for sibling in block.objects(new.keyword)), new]
                empties = [Statement(block.keyword, (), ())] * (0 if block.name else unnamed)
                added = [*empties, Statement(block.keyword, block.values, tuple(added))]

    def _insert(self, owner: Node, statements: list[Statement], before: int = 0) -> str:
        """Adds lines to an object, in its style: a property after the others, an object last or `before`."""
        text, end, outer = self.text, line_end_of(self.text), indent_at(self.text, owner.close)
        step = "\t" if re.search(r"^\t", text[self.node.start : self.node.close], re.MULTILINE) else "    "
        children = children_of(owner)
        inner = indent_at(text, children[0].start) if children and children[0].line > owner.line else outer + step
        written = "".join(statement_text(statement, 0, False) for statement in statements).splitlines()
        lines = "".join(inner + step * ((len(w) - len(w.lstrip())) // 4) + w.lstrip() + end for w in written)
        if statements[0].children is None:
            tokens = TOKEN.finditer(with_plain_line_ends(text), owner.end)
            opening = next(token.end() for token in tokens if token[0] == "{")
            place = max((child.end for child in children if child.children is None), default=opening)
            if rest := REST_OF_LINE.match(text, place):
                return text[: rest.end()] + lines + text[rest.end() :]
            return text[:place] + end + lines + outer + text[place:].lstrip(" \t")
        place = before or owner.close
        start = len(text[:place].rstrip(" \t"))
        if text[start - 1] in "\r\n":
            return text[:start] + lines + text[start:]
        return text[:start] + end + lines + outer + text[place:]
