"""Turns the long lists of an Ogre XML file into arrays while it is parsed, so that its tree stays small."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
from lxml import etree

from ...model.vertices import Array, Channel, Semantic
from ..xml_input import Node, fault, flag, number, single, text, to_number, whole

MOST_UV_SETS = 8
GAP_FLAG = "texture_coord_unused_{}"
"""Ours, and ignored by Ogre: marks a UV set that is there only to keep the numbers of later ones."""
UV_SCALES = {"float": 1, "half": 1, "": 1, "short": 65535, "ubyte": 255}


class Columns(NamedTuple):
    """Attributes of each row, or of one child of each row."""

    child: str
    """A path from the row; `.` for the row itself."""
    names: tuple[str, ...]
    default: float | None = None
    """For a missing attribute; None makes that an error."""
    kind: str = "real"
    """`real`, `exact` (64 bits), `index`, or `colour` for one attribute of three or four numbers."""


XYZ = ("x", "y", "z")
ABSENT = -1.0
FACES = ("face", [Columns(".", ("v1",), kind="index"), Columns(".", ("v2", "v3"), ABSENT, "index")])
LISTS = {
    "faces": [FACES],
    "lodfacelist": [FACES],
    "boneassignments": [
        (
            "vertexboneassignment",
            [Columns(".", ("vertexindex", "boneindex"), kind="index"), Columns(".", ("weight",), 1)],
        )
    ],
    "pose": [("poseoffset", [Columns(".", ("index",), kind="index"), Columns(".", (*XYZ, "nx", "ny", "nz"), 0)])],
    "keyframe": [("position", [Columns(".", XYZ, 0)]), ("normal", [Columns(".", XYZ, 0)])],
    "submesh_extremes": [("position", [Columns(".", XYZ, 0)])],
}
LIST_PATHS = (
    "sharedgeometry/vertexbuffer",
    "submeshes/submesh/geometry/vertexbuffer",
    "submeshes/submesh/faces",
    "submeshes/submesh/boneassignments",
    "boneassignments",
    "levelofdetail/lodgenerated/lodfacelist",
    "poses/pose",
    "animations/animation/tracks/track[@type='morph']/keyframes/keyframe",
    "extremes/submesh_extremes",
)
FILLED_LISTS = " | ".join(f"{path}[*[1]]" for path in LIST_PATHS)


def declared_channels(buffer: Node) -> Iterator[tuple[Channel, Columns]]:
    """What a <vertexbuffer> says that its vertices hold. UV sets count from 0 in each buffer."""
    tangent_names = (*XYZ, "w") if whole(buffer, "tangent_dimensions", 3) == 4 else XYZ
    for name, semantic, columns in (
        ("positions", Semantic.POSITION, Columns("position", XYZ)),
        ("normals", Semantic.NORMAL, Columns("normal", XYZ)),
        ("tangents", Semantic.TANGENT, Columns("tangent", tangent_names, 1)),
        ("binormals", Semantic.BINORMAL, Columns("binormal", XYZ)),
        ("colours_diffuse", Semantic.COLOUR, Columns("colour_diffuse", ("value",), kind="colour")),
        ("colours_specular", Semantic.SPECULAR, Columns("colour_specular", ("value",), kind="colour")),
    ):
        if flag(buffer, name):
            yield (semantic, 0), columns
    count = whole(buffer, "texture_coords", 0)
    if count > MOST_UV_SETS:
        raise fault(buffer, f"{count} sets of texture coordinates; Ogre allows {MOST_UV_SETS}")
    for index in range(count):
        family, width = uv_type(buffer, index)
        child = f"texcoord[{index + 1}]"
        yield (
            (Semantic.UV, index),
            Columns(child, ("u",), kind="colour")
            if family == "colour"
            else Columns(child, ("u", "v", "w", "x")[:width]),
        )


def uv_type(buffer: Node, index: int) -> tuple[str, int]:
    stated = buffer.get(f"texture_coord_dimensions_{index}", "2").strip().lower()
    if stated.startswith("colour"):
        return "colour", 4
    if stated[:-1] not in UV_SCALES or stated[-1:] not in ("1", "2", "3", "4"):
        raise fault(buffer, f"unknown type of texture coordinates, {stated!r}")
    return stated[:-1], int(stated[-1])


@cache
def _query(path: str) -> etree.XPath:
    return etree.XPath(path, smart_strings=False)


def _colours(rows: list[Node], name: str) -> Array:
    colours = np.ones((len(rows), 4))
    for place, node in enumerate(rows):
        parts = text(node, name).split()
        if len(parts) not in (3, 4):
            raise fault(node, f"the colour {node.get(name)!r} is not three or four numbers")
        colours[place, : len(parts)] = [to_number(node, name, part.rstrip(",")) for part in parts]
    return colours


def _nodes(rows: list[Node], child: str) -> list[Node]:
    nodes = []
    for row in rows:
        node = row.find(child)
        if node is None:
            raise fault(row, f"<{row.tag!s}> lacks its <{child}>, which its <vertexbuffer> declares")
        nodes.append(node)
    return nodes


def _column(container: Node, tag: str, columns: Columns, name: str, count: int, unfinished: Node | None) -> Array:
    """One attribute of the first `count` rows: in bulk where every row has a plain number, else row by row."""
    step = "" if columns.child == "." else f"{columns.child}/"
    found = _query(f"{tag}/{step}@{name}")(container)
    if unfinished is not None and unfinished.tag == tag:
        del found[len(found) - len(_query(f"{step}@{name}")(unfinished)) :]
    if not found and not step and columns.default is not None:
        return np.full(count, columns.default, np.float64)
    if len(found) == count:
        try:
            if columns.kind == "colour":
                return np.array([value.split() for value in found], np.float64).reshape(count, 4)
            values = np.fromiter(map(float, found), np.float64, count)
            if columns.kind != "index" or ((values >= 0) & (values < 2**32) & (values == np.floor(values))).all():
                return values
        except ValueError:
            pass
    nodes = _nodes(container.findall(tag)[:count], columns.child)
    if columns.kind == "colour":
        return _colours(nodes, name)
    read = whole if columns.kind == "index" else number
    absent = columns.default
    return np.array([read(n, name) if absent is None or name in n.attrib else absent for n in nodes], np.float64)


class Tables:
    """The rows of each list element, moved out of the tree."""

    def __init__(self) -> None:
        self._blocks: dict[tuple[Node, str], list[list[Array]]] = {}

    def drain(self, root: Node, finished: bool = False) -> None:
        """Moves out every row that is complete."""
        if root.tag != "mesh":
            return
        growing = [root]
        while not finished and (last := next(reversed(growing[-1]), None)) is not None:
            growing.append(last)
        for container in _query(FILLED_LISTS)(root):
            unfinished = next(reversed(container)) if container in growing else None
            self._drain_list(container, unfinished)

    def _drain_list(self, container: Node, unfinished: Node | None) -> None:
        if container.tag == "vertexbuffer":
            lists = [("vertex", [columns for _, columns in declared_channels(container)])]
        else:
            lists = LISTS[str(container.tag)]
        for tag, groups in lists:
            count = int(_query(f"count({tag})")(container)) - (unfinished is not None and unfinished.tag == tag)
            if count:
                block = []
                for columns in groups:
                    parts = [_column(container, tag, columns, name, count, unfinished) for name in columns.names]
                    table = np.column_stack(parts)
                    block.append(table.astype(np.int64) if columns.kind == "index" else single(table))
                self._blocks.setdefault((container, tag), []).append(block)
        del container[: None if unfinished is None else -1]

    def take(self, container: Node | None, tag: str) -> list[Array] | None:
        """An array for each `Columns` of the list, or None where it has no rows."""
        blocks = None if container is None else self._blocks.pop((container, tag), None)
        return None if blocks is None else [np.concatenate(parts) for parts in zip(*blocks, strict=True)]
