"""Small scripts, images and meshes for the tests of materials."""

import numpy as np

import io_ovmesh
from io_ovmesh.model.report import Report
from io_ovmesh.textures.png import encode_png

QUAD = """<mesh><submeshes>{}</submeshes></mesh>"""
SUBMESH = """<submesh material="{}" usesharedvertices="false">
<faces count="2"><face v1="0" v2="1" v3="2"/><face v1="0" v2="2" v3="3"/></faces>
<geometry vertexcount="4"><vertexbuffer positions="true" normals="true" texture_coords="2">{}</vertexbuffer></geometry>
</submesh>"""
VERTEX = """<vertex><position x="{x}" y="{y}" z="0"/><normal x="0" y="0" z="1"/>
<texcoord u="{u}" v="{v}"/><texcoord u="{v}" v="{u}"/></vertex>"""


def script(name, *lines, unit=None):
    body = "\n".join([*lines, *([f"texture_unit\n{{\n{unit}\n}}"] if unit else [])])
    return f"material {name}\n{{\ntechnique\n{{\npass\n{{\n{body}\n}}\n}}\n}}\n"


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def png(*levels, size=4):
    return encode_png(np.full((size, size, len(levels)), levels, np.uint8))


def quads(path, *materials):
    """A mesh file with a square for each material, side by side and facing +Z."""
    corners = ((0, 0), (1, 0), (1, 1), (0, 1))
    submeshes = (
        SUBMESH.format(name, "".join(VERTEX.format(x=x + number, y=y, u=x, v=1 - y) for x, y in corners))
        for number, name in enumerate(materials)
    )
    source = put(path.with_name(f"{path.name}.xml"), QUAD.format("".join(submeshes)))
    io_ovmesh.write(io_ovmesh.read(source, report=Report()), path, report=Report())
    source.unlink()
    return path


def names_in(mesh_path):
    return [submesh.material for submesh in io_ovmesh.read(mesh_path, report=Report()).submeshes]


def defined_in(folder):
    """Every material of a folder's scripts, by name. A name that is defined twice fails the test."""
    paths = [*folder.rglob("*.material"), *folder.rglob("*.material.json")]
    materials = [material for path in paths for material in io_ovmesh.read(path, report=Report()).materials]
    by_name = {material.name: material for material in materials}
    assert len(by_name) == len(materials)
    return by_name


def contents(folder):
    """The files that an engine sees: all but those of the hidden folder."""
    names = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {name.as_posix(): (folder / name).read_bytes() for name in names if ".ovmesh" not in name.parts}


def backups(folder, name="*"):
    """The content of each backup of a file, the oldest first."""
    paths = sorted(folder.glob(f"**/.ovmesh/backups/**/{name}~/*.bak"), key=lambda path: int(path.name.split(".")[0]))
    return [path.read_bytes() for path in paths]
