"""The syntax of Ogre's scripts: words, lines and braces."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ....model.errors import OvmeshError
from ....model.material import Statement
from ...common.names import encode_name

QUOTED = r'"(?:\\"|[^"\n])*+"'
TOKEN = re.compile(rf"//[^\n]*|/\*.*?(?:\*/|\Z)|{QUOTED}|[{{}}\n]|[^ \t\n{{}}]+", re.DOTALL)
HEADER_PART = re.compile(rf"{QUOTED}|:|[^ :]+")
NEEDS_QUOTES = re.compile(r'[ \t{}:]|^(["$]|//|/\*|$)')
VARIABLE = re.compile(r"\$[^ \t{}]+")
DEEPEST_NESTING = 32


class Problem(NamedTuple):
    line: int
    cause: str


@dataclass
class Node:
    """A statement as it is written: `words` keep their quotes and variables."""

    keyword: str
    words: list[str]
    line: int
    children: "list[Node] | None" = None
    bases: list[str] = field(default_factory=list)
    abstract: bool = False
    variables: dict[str, str] = field(default_factory=dict)
    whole_name: str = ""
    """The rest of the line, which was the name before Ogre 1.6."""
    start: int = 0
    end: int = 0
    """Where its words start and end in the text."""
    close: int = 0
    """Where an object's closing brace is, if it has one."""

    @property
    def name(self) -> str:
        return unquote(self.words[0]) if self.words else ""


def unquote(word: str) -> str:
    if len(word) < 2 or word[0] != '"' or word[-1] != '"':
        return word
    # Ogre keeps one backslash of a run, and none before a quote.
    return re.sub(r'\\+("?)', lambda match: match[1] or "\\", word[1:-1])


def quote(value: str) -> str:
    if not is_writable(value):
        raise OvmeshError(f"a material script cannot hold the name {value!r}")
    return '"' + value.replace('"', '\\"') + '"' if NEEDS_QUOTES.search(value) else value


def is_writable(value: str) -> bool:
    return not (re.search(r"[\x00\r\n]", value) or (NEEDS_QUOTES.search(value) and re.search(r'\\([\\"]|$)', value)))


def words_of(text: str) -> list[str]:
    return [token for token in TOKEN.findall(text) if token != "\n" and not token.startswith(("//", "/*"))]


def with_plain_line_ends(text: str) -> str:
    """Returns a text of the same length whose lines end in a line feed."""
    return text.replace("\r\n", " \n").replace("\r", "\n")


def _lines(text: str, problems: list[Problem]) -> Iterator[tuple[int, list[str], int, int]]:
    """Splits a script into the line, words, start and end of each statement. A brace is a statement of its own."""
    line, start, end = 1, 0, 0
    words: list[str] = []
    for match in TOKEN.finditer(text + "\n"):
        if (token := match[0]) in "{}\n":
            if words:
                yield line, words, start, end
                words = []
            if token == "\n":
                line += 1
            else:
                yield line, [token], match.start(), match.end()
        elif token.startswith("/*"):
            if not token.endswith("*/"):
                problems.append(Problem(line, "a comment is never closed"))
            line += token.count("\n")
        elif not token.startswith("//"):
            if token[0] == '"' and not re.fullmatch(QUOTED, token):
                problems.append(Problem(line, "a quote is never closed"))
            start, end = start if words else match.start(), match.end()
            words.append(token)


def _open(node: Node) -> None:
    """Turns a statement into an object, once a brace is seen to follow it."""
    parts = HEADER_PART.findall(" ".join(node.words))
    if node.keyword == "abstract" and parts:
        node.abstract, node.keyword = True, parts.pop(0).lower()
    colon = parts.index(":") if ":" in parts else len(parts)
    node.whole_name = " ".join(node.words).partition(" : ")[0]
    node.words, node.bases = parts[:colon], [unquote(part) for part in parts[colon:] if part != ":"]
    node.children = []


def parse(text: str, problems: list[Problem]) -> Node:
    """Parses a script into the children of one node. A material with a brace too few ends at the next."""
    if "\x00" in text:
        raise OvmeshError("this is no material script: it holds zero bytes. If it is UTF-16, save it as UTF-8")
    root = Node("", [], 0, [])
    stack, last = [root], None
    for line, words, start, end in _lines(with_plain_line_ends(text), problems):
        previous, last, parent = last, None, stack[-1]
        if words == ["{"]:
            stack.append(_open_object(previous, line, stack, problems))
            if len(stack) > DEEPEST_NESTING:
                raise OvmeshError(f"braces are nested more than {DEEPEST_NESTING} deep", place=f"line {line}")
        elif words == ["}"]:
            if parent is root:
                problems.append(Problem(line, "this } closes nothing"))
            else:
                stack.pop().close = start
        elif words[0] == "set" and len(words) > 2 and words[1].startswith("$"):
            parent.variables[words[1]] = unquote(words[2])
        elif words[0].startswith(":") and previous:
            last = previous
            last.words += words
        else:
            keyword, colon, rest = words[0].partition(":")
            keyword = keyword if keyword.startswith("$") else keyword.lower()
            last = Node(keyword, [*filter(None, [colon + rest]), *words[1:]], line, start=start, end=end)
            children_of(parent).append(last)
    if len(stack) > 1:
        problems.append(_unclosed(stack[1]))
    strays = (node for node in children_of(root) if node.children is None and node.keyword != "import")
    problems += [Problem(node.line, f"{node.keyword[:40]!r} stands outside any braces") for node in strays]
    return root


def children_of(node: Node) -> list[Node]:
    return [] if node.children is None else node.children


def _unclosed(node: Node) -> Problem:
    return Problem(node.line, f"{node.keyword} {node.name!r} lacks a closing brace")


def _open_object(node: Node | None, line: int, stack: list[Node], problems: list[Problem]) -> Node:
    if node is None:
        problems.append(Problem(line, "this { belongs to nothing"))
        return Node("", [], line, [])
    _open(node)
    if len(stack) > 1 and node.keyword == "material":
        problems.append(_unclosed(stack[1]))
        children_of(stack[0]).append(children_of(stack[-1]).pop())
        del stack[1:]
    return node


def script_text(definitions: Sequence[Statement]) -> str:
    """Returns the text of a script: the imports that its definitions need, then the definitions."""
    imports = dict.fromkeys(pair for definition in definitions for pair in definition.imports)
    head = "".join(f'import {quote(what)} from "{script}"\n' for what, script in imports)
    texts = (statement_text(definition, 0, definition.is_unresolved) for definition in definitions)
    return "\n".join(filter(None, [head, *texts]))


def statement_text(statement: Statement, depth: int, has_variables: bool) -> str:
    words = [value if has_variables and VARIABLE.fullmatch(value) else quote(value) for value in statement.values]
    if statement.keyword == "set" and len(words) == 2 and not words[1].startswith('"'):
        words[1] = f'"{words[1]}"'
    bases = [":", *map(quote, statement.bases)] if statement.bases else []
    indent = "    " * depth
    head = indent + " ".join([statement.keyword, *words, *bases]) + "\n"
    if statement.children is None:
        return head
    body = "".join(statement_text(child, depth + 1, has_variables) for child in statement.children)
    return f"{head}{indent}{{\n{body}{indent}}}\n"


def encode_text(text: str, encoding: str) -> bytes:
    return b"\n".join(encode_name(line, encoding) for line in text.split("\n"))
