"""The long lists of mesh XML: which elements hold them, and what their rows have."""

from collections.abc import Iterator
from typing import NamedTuple

from ....model.vertices import MAX_UV_SETS, Channel, Semantic
from ...common.xml_input import Node, fault, read_bool, read_int

GAP_FLAG = "texture_coord_unused_{}"
"""Ours, and ignored by Ogre: marks a UV set that is there only to keep the numbers of later ones."""
UV_SCALES = {"float": 1, "half": 1, "": 1, "short": 65535, "ubyte": 255}
# The <vertexbuffer> flag and the <vertex> child of each semantic, in the order of Ogre's DTD.
TAGS = {
    Semantic.POSITION: ("positions", "position"),
    Semantic.NORMAL: ("normals", "normal"),
    Semantic.TANGENT: ("tangents", "tangent"),
    Semantic.BINORMAL: ("binormals", "binormal"),
    Semantic.COLOUR: ("colours_diffuse", "colour_diffuse"),
    Semantic.SPECULAR: ("colours_specular", "colour_specular"),
    Semantic.UV: ("texture_coords", "texcoord"),
}


class Columns(NamedTuple):
    """Attributes of each row, or of one child of each row."""

    child: str
    """Its tag; `.` for the row itself."""
    names: tuple[str, ...]
    default: float | None = None
    """For a missing attribute; None makes that an error."""
    kind: str = "real"
    """`real`, `index`, or `colour` for one attribute of three or four numbers."""
    place: int = 0
    """Which of the children with that tag."""

    @property
    def width(self) -> int:
        return 4 if self.kind == "colour" else len(self.names)


XYZ = ("x", "y", "z")
ABSENT = -1.0
FACES = {"face": [Columns(".", ("v1", "v2", "v3"), ABSENT, "index")]}
VECTOR = Columns(".", XYZ, 0)
WEIGHT = [Columns(".", ("vertexindex", "boneindex"), kind="index"), Columns(".", ("weight",), 1)]
LISTS = {
    "faces": FACES,
    "lodfacelist": FACES,
    "boneassignments": {"vertexboneassignment": WEIGHT},
    "pose": {"poseoffset": [Columns(".", ("index",), kind="index"), VECTOR, Columns(".", ("nx", "ny", "nz"), 0)]},
    "keyframe": {"position": [VECTOR], "normal": [VECTOR]},
    "submesh_extremes": {"position": [VECTOR]},
}


def declared_channels(buffer: Node) -> Iterator[tuple[Channel, Columns]]:
    """Returns what a <vertexbuffer> says that its vertices hold. UV sets count from 0 in each buffer."""
    for semantic, (flag, child) in TAGS.items():
        if semantic is Semantic.TANGENT and read_bool(buffer, flag):
            yield (
                (semantic, 0),
                Columns(child, (*XYZ, "w") if read_int(buffer, "tangent_dimensions", 3) == 4 else XYZ, 1),
            )
        elif semantic is not Semantic.UV and read_bool(buffer, flag):
            yield (semantic, 0), Columns(child, ("value",), kind="colour") if "colour" in child else Columns(child, XYZ)
    count = read_int(buffer, "texture_coords", 0)
    if count > MAX_UV_SETS:
        raise fault(buffer, f"{count} sets of texture coordinates; Ogre allows {MAX_UV_SETS}")
    for index in range(count):
        family, width = uv_type(buffer, index)
        names, kind = (("u",), "colour") if family == "colour" else (("u", "v", "w", "x")[:width], "real")
        yield (Semantic.UV, index), Columns("texcoord", names, None, kind, index)


def uv_type(buffer: Node, index: int) -> tuple[str, int]:
    stated = buffer.get(f"texture_coord_dimensions_{index}", "2").strip().lower()
    if stated.startswith("colour"):
        return "colour", 4
    if stated[:-1] not in UV_SCALES or stated[-1:] not in ("1", "2", "3", "4"):
        raise fault(buffer, f"unknown type of texture coordinates, {stated!r}")
    return stated[:-1], int(stated[-1])


def lists_of(container: Node) -> dict[str, list[Columns]]:
    """Returns the tag of each kind of row that an element holds, with its columns."""
    if container.tag == "vertexbuffer":
        return {"vertex": [columns for _, columns in declared_channels(container)]}
    is_pose_key = container.tag == "keyframe" and container.xpath("../../@type") != ["morph"]
    return {} if is_pose_key else LISTS.get(str(container.tag), {})
