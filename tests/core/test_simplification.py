import numpy as np
import pytest

from io_ovmesh.geometry.quadrics import Surface
from io_ovmesh.geometry.simplification import simplify
from io_ovmesh.geometry.sparse_rows import SparseRows, label_corners
from io_ovmesh.geometry.vectors import unit


def sheet(size):
    """Triangles, and a vertex's place from 0 to 1."""
    row, column = np.divmod(np.arange(size * size), size)
    triangles = ((row * (size + 1) + column)[:, None] + [0, 1, size + 2, 0, size + 2, size + 1]).reshape(-1, 3)
    return triangles, np.column_stack(np.divmod(np.arange((size + 1) ** 2), size + 1))[:, ::-1] / size


def flat_surface(size=16, **more):
    triangles, uvs = sheet(size)
    positions = np.pad(uvs, ((0, 0), (0, 1)))
    return Surface(triangles, np.zeros(len(uvs), int), positions, np.zeros_like(positions), [uvs], **more)


def areas(surface, triangles):
    first, second, third = surface.positions[triangles.T]
    return np.cross(second - first, third - first)[:, 2] / 2


@pytest.mark.parametrize("seed", range(8))
def test_a_closed_mesh_stays_closed_however_it_is_split(seed):
    chance, (triangles, points), uvs = np.random.default_rng(seed), ring(), sheet(16)[1]
    # Patches have their own vertices and UVs, and one of three parts.
    patches = np.linalg.norm(uvs[triangles[:, 0], None] - chance.random((2 + 5 * seed, 2)), axis=2).argmin(axis=1)
    keys, corners = np.unique(patches[:, None] * len(uvs) + triangles, return_inverse=True)
    patch, source = np.divmod(keys, len(uvs))
    moved = uvs[source] + chance.random((patch.max() + 1, 2))[patch]
    surface = Surface(corners.reshape(-1, 3), patch % 3, points[source], unit(points[source]), [moved])
    welded = np.unique(surface.positions, axis=0, return_inverse=True)[1].ravel()
    for level, wanted in zip(simplify(surface, [0.5, 0.25, 0.125]), (256, 128, 64), strict=True):
        faces = welded[level]
        sides = np.stack([faces, np.roll(faces, 1, axis=1)], axis=2).reshape(-1, 2)
        assert sorted(sides.tolist()) == sorted(sides[:, ::-1].tolist())
        assert not np.ptp(surface.parts[level], axis=1).any()
        assert wanted - 2 <= len(level) <= 1.5 * wanted


def test_a_level_keeps_more_triangles_rather_than_lose_its_shape():
    flat, rough = flat_surface(), flat_surface()
    rough.positions[:, 2] = np.random.default_rng(0).random(len(rough.positions))
    assert [len(next(simplify(surface, [0.125]))) for surface in (flat, rough)] == pytest.approx([64, 96], abs=1)


def ring(size=16):
    """A closed torus, as triangles and points."""
    triangles, uvs = sheet(size)
    around, across = (uvs % 1 * 2 * np.pi).T
    radius = 1 + 0.4 * np.cos(across)
    return triangles, np.column_stack([radius * np.cos(around), radius * np.sin(around), 0.4 * np.sin(across)])


def plain_surface(triangles, points):
    return Surface(triangles, np.zeros(len(points), int), points, points * 0)


def count_open_edges(faces):
    edges = np.sort(np.stack([faces, np.roll(faces, 1, axis=1)], axis=2).reshape(-1, 2))
    return (np.unique(edges, axis=0, return_counts=True)[1] == 1).sum()


def test_all_levels_fit_in_their_room():
    rough = flat_surface()
    rough.positions[:, 2] = np.random.default_rng(0).random(len(rough.positions))
    for room in (0.6, 1):
        assert sum(map(len, simplify(rough, [0.5, 0.25, 0.125], room))) == pytest.approx(512 * room, abs=5)


def test_a_thin_blade_stays():
    triangles, points = ring()
    blade = np.array([(2, 0, 0), (2, 0.03, 0), (2, 0, 0.01), (4, 0, 0)])
    faces = np.array([(0, 1, 2), (0, 3, 1), (1, 3, 2), (2, 3, 0)]) + len(points)
    *_, last = simplify(plain_surface(np.vstack([triangles, faces]), np.vstack([points, blade])), [0.5, 0.25, 0.125])
    assert faces.max() in last


@pytest.mark.parametrize("seed", range(4))
def test_a_seam_stays_shut_whose_sides_differ_by_rounding(seed):
    triangles, points = ring()
    welded = np.unique(points, axis=0, return_inverse=True)[1].ravel()[triangles.ravel()]
    apart = points[triangles.ravel()] + np.random.default_rng(seed).normal(0, 5e-7, (triangles.size, 3))
    levels = list(simplify(plain_surface(np.arange(triangles.size).reshape(-1, 3), apart), [0.5, 0.125]))
    assert [count_open_edges(welded[level]) for level in levels] == [0, 0]
    assert len(levels[-1]) <= 96


@pytest.mark.parametrize("seed", range(8))
def test_walls_inside_a_closed_mesh_open_no_edge(seed):
    """Cubes that share one wall where they touch, so that three or four faces meet at an edge."""
    cells, quads = np.argwhere(np.random.default_rng(seed).random((4, 4, 4)) < 0.5), set()
    for cell in cells @ (25, 5, 1):
        for normal, u, v in ((25, 5, 1), (5, 1, 25), (1, 25, 5)):
            quads |= {(at, at + u, at + u + v, at + v) for at in (cell, cell + normal)}
    triangles = np.array(sorted(quads))[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
    levels = list(simplify(plain_surface(triangles, np.argwhere(np.ones((5, 5, 5))) * 1.0), [0.5, 0.25, 0.125]))
    assert list(map(count_open_edges, levels)) == [0, 0, 0]
    assert len(levels[0]) < 0.7 * len(triangles)


def test_a_flat_sheet_keeps_its_outline_and_turns_no_face():
    surface = flat_surface()
    (level,) = simplify(surface, [0.02])
    assert len(level) <= 10
    assert (areas(surface, level).sum(), areas(surface, level).min() > 0) == (pytest.approx(1), True)


@pytest.mark.parametrize("attribute", ["colours", "motion"])
def test_a_vertex_stays_that_alone_is_coloured_or_moves(attribute):
    values = np.zeros((17 * 17, 3))
    values[140] = 1
    assert 140 in next(simplify(flat_surface(**{attribute: values}), [0.1]))


@pytest.mark.parametrize("seed", range(10))
def test_any_triangles_give_fewer(seed):
    chance = np.random.default_rng(seed)
    points = chance.integers(0, 1 + seed, (30, 3)).astype(np.float32)
    uvs = np.where(chance.random((30, 2)) < 0.1, np.nan, chance.random((30, 2)))
    surface = Surface(chance.integers(0, 30, (1 + 9 * seed, 3)), np.zeros(30, int), points, points * 0, [uvs])
    counts = [len(surface.triangles), *map(len, simplify(surface, [0.5, 0.01]))]
    assert counts == sorted(counts, reverse=True)


@pytest.mark.parametrize("seed", range(10))
def test_sparse_rows_act_as_dense_ones(seed):
    chance = np.random.default_rng(seed)
    vertices = chance.integers(0, 12, 60)
    tables = [np.float32(chance.integers(0, 2, (60, 3)) * (chance.random((60, 1)) < seed / 9)) for _ in range(2)]
    sources = chance.integers(0, 60, 90)
    assert np.array_equal(SparseRows.of(tables[0]).take(sources).to_dense(90), tables[0][sources])
    labels = label_corners(vertices, list(map(SparseRows.of, tables)), 0.01)
    kinds = (
        len(np.unique(np.column_stack([vertices, *more]), axis=0)) for more in ([labels], tables, [labels, *tables])
    )
    assert len(set(kinds)) == 1
