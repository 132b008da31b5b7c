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
    chance, (triangles, uvs) = np.random.default_rng(seed), sheet(16)
    around, across = (uvs % 1 * 2 * np.pi).T
    radius = 1 + 0.4 * np.cos(across)
    points = np.column_stack([radius * np.cos(around), radius * np.sin(around), 0.4 * np.sin(across)])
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
