"""Large mesh XML, read in pieces by several processes, must give what reading it in one go gives."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from io_ovmesh.formats.assets import read_file
from io_ovmesh.formats.ogre.xml import blocks, pieces
from io_ovmesh.model.errors import OvmeshError
from io_ovmesh.model.mesh import Submesh
from io_ovmesh.model.options import ReadOptions
from io_ovmesh.model.report import Report
from support import samples, strategies
from support.equality import assert_equal


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("pieces") / "a.mesh.xml"


@pytest.fixture(scope="module")
def document(path):
    mesh = samples.everything()
    geometry, indices = samples.sheet(9)
    mesh.submeshes.append(Submesh("Größer", indices, geometry))
    mesh.lods = []
    samples.write(mesh, path)
    return path.read_text(encoding="utf-8")


@pytest.fixture(scope="class")
def small_blocks():
    with pytest.MonkeyPatch.context() as patch:
        for name, value in {"SMALLEST_FILE": 0, "BLOCK_SIZE": 900, "BLOCKS_IN_PIECE": 3}.items():
            patch.setattr(pieces, name, value)
        yield


def outcome(path, spread):
    report = Report()
    try:
        return read_file(path, ReadOptions(), report, spread), report.lines()
    except OvmeshError as error:
        return str(error)


def assert_read_alike(path):
    assert_equal(outcome(path, map), outcome(path, None))


def in_pieces(path):
    with path.open("rb") as file:
        return pieces.tables_in_pieces(file, "utf-8", map)


EDITS = [
    (r"<vertex>", "<vertex >"),
    (r"<vertex>", "<vertex/>"),
    (r"<vertex>(.*)</vertex>", r"<vertex></vertex>\1"),
    (r"(<texcoord [^>]*>)</vertex>", r"</vertex>\1"),
    (r"(<texcoord [^>]*>)</vertex>(\s*)<vertex>", r"<!--</vertex>\2<vertex>--></vertex>\1\2<vertex>"),
    (r"</vertex>(\s*<vertex>.*</vertex>)", r"\1</vertex>"),
    (r"(<position [^>]*>)(<normal [^>]*>)", r"\2\1"),
    (r"<normal [^>]*>", ""),
    (r"<normal ", "<unknown/><normal "),
    (r"<normal ", "<tangent "),
    (r'(x="[^"]*") (y="[^"]*")', r"\2 \1"),
    (r'x="[^"]*"', 'x="0,5"'),
    (r'x="[^"]*"', 'x="-1.#IND"'),
    (r'x="[^"]*"', 'x="much"'),
    (r'x="[^"]*"', "x='&#49;'"),
    (r'x="[^"]*"', 'x="&unknown;"'),
    (r' v3="\d+"', ""),
    (r'v1="\d+"', 'v1="-1"'),
    (r"(<face [^>]*)/>(\s*<face [^>]*>)", r"\1>\2</face>"),
    (r"(<face [^>]*)/>", r"\1></face>"),
    (r"<face [^>]*>", r"<!-- \g<0> -->"),
    (r"<face [^>]*>", r"<![CDATA[\g<0>]]>"),
    (r"<face ", "<faces/><face "),
    (r"<face ", "<!-- </faces> --><face "),
    (r"<faces ", "<!-- <faces> --><faces "),
    (r"<faces ", '<faces note="a>b" '),
    (r"<faces (?s:.*?)</faces>", r"<!-- \g<0> -->"),
    (r"<submesh ", '<submesh xmlns="urn:other" '),
    (r"</vertexbuffer>(?s:.*)", ""),
    (r"\n", "\r\n"),
    (r"\s*\n\s*", ""),
]


@pytest.mark.usefixtures("small_blocks")
class TestWithSmallBlocks:
    def test_a_clean_file_is_read_in_pieces_and_mostly_without_ends(self, path, document, monkeypatch):
        path.write_text(document, encoding="utf-8")
        reader, quick = blocks.BlockReader._rows_alike, []
        monkeypatch.setattr(blocks.BlockReader, "_rows_alike", lambda *a: quick.append(reader(*a)) or quick[-1])
        tables = in_pieces(path)
        (faces,) = tables.take(tables.root.findall("*/*/faces")[-1], "face")
        assert np.array_equal(faces.ravel(), samples.sheet(9)[1])
        assert sum(map(bool, quick)) > len(quick) / 2

    @given(strategies.meshes())
    def test_any_mesh(self, path, mesh):
        samples.write(mesh, path)
        assert_read_alike(path)

    @pytest.mark.parametrize(("pattern", "replacement"), EDITS)
    def test_an_edit_made_everywhere(self, path, document, pattern, replacement):
        edited, count = re.subn(pattern, replacement, document)
        assert count
        path.write_bytes(edited.encode())
        assert_read_alike(path)

    @settings(max_examples=150)
    @given(edit=st.sampled_from(EDITS), place=st.integers(0, 999))
    def test_an_edit_made_once(self, path, document, edit, place):
        matches = list(re.finditer(edit[0], document))
        found = matches[place % len(matches)]
        path.write_bytes((document[: found.start()] + found.expand(edit[1]) + document[found.end() :]).encode())
        assert_read_alike(path)

    @pytest.mark.parametrize("encoding", ["utf-16", "latin-1"])
    def test_other_encodings(self, path, document, encoding):
        path.write_text(document.replace("UTF-8", encoding.replace("latin-1", "ISO-8859-1")), encoding=encoding)
        assert outcome(path, map)[0].submeshes[-1].material == "Größer"
        assert_read_alike(path)

    def test_a_cut_cannot_uncover_a_doctype(self, path, document):
        rows = '<face v1="0" v2="0" v3="0"/>' * 200
        prolog = f'<!-- <faces>{rows}--><?pi </faces> --><!DOCTYPE mesh [<!ENTITY a "b">]><?pi ?>'
        path.write_bytes((prolog + document.partition("?>")[2]).encode())
        with path.open("rb") as file, pytest.raises(OvmeshError, match="declares entities"):
            pieces.tables_in_pieces(file, "utf-8", lambda _, pieces: [[] for _ in pieces])

    def test_real_files(self, corpus):
        paths = sorted(corpus.rglob("*.mesh.xml"))
        assert paths
        for path in paths:
            assert_read_alike(path)


def test_what_lies_between_rows_is_in_neither():
    reader = blocks.BlockReader(b'<vertexbuffer positions="true">', "vertexbuffer", "vertex")
    with pytest.raises(OvmeshError, match="lacks its <position>"):
        reader.rows(b'<vertex></vertex><position x="1" y="2" z="3"/>' * 3)
