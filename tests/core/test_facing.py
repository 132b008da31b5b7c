"""Which way faces point."""

import numpy as np
import pytest

from io_ovmesh.geometry.facing import is_closed, mean_lean, points_inward


def torus(rings, seed):
    """Returns the positions and triangles of a randomly placed ring."""
    random, grid = np.random.default_rng(seed), np.arange(rings * rings).reshape(rings, rings)
    around, across = np.mgrid[:rings, :rings].reshape(2, -1) * 2 * np.pi / rings
    radius = 1 + 0.5 * np.cos(across)
    points = np.column_stack([radius * np.cos(around), radius * np.sin(around), 0.5 * np.sin(across)])
    right, up = np.roll(grid, -1, axis=0), np.roll(grid, -1, axis=1)
    triangles = np.stack([grid, right, up, right, np.roll(right, -1, axis=1), up], axis=-1).reshape(-1, 3)
    return (points * random.uniform(0.1, 10, 3) + random.normal(size=3) * 20).astype(np.float32), triangles


@pytest.mark.parametrize("seed", range(6))
def test_a_closed_surface_points_inward_once_any_face_is_flipped(seed):
    points, triangles = torus((6, 20, 60)[seed % 3], seed)
    assert is_closed(triangles)
    assert not points_inward([(points, triangles)])
    assert points_inward([(points, triangles[:, ::-1])])
    triangles[seed] = triangles[seed, ::-1].copy()
    assert not is_closed(triangles)
    # Each part has vertices of its own.
    halves = [(points[part].reshape(-1, 3), np.arange(part.size).reshape(-1, 3)) for part in np.split(triangles, 2)]
    assert points_inward(halves)


def test_sheets_and_surfaces_with_holes_do_not_point_inward():
    points, triangles = torus(20, 0)
    square = np.array([(0, 0, 0), (1, 0, 0), (0, 1, 0)], np.float32)
    for parts in [(points, triangles[5:])], [(square, np.array([(0, 1, 2), (2, 1, 0)]))], [(points, triangles[:0])]:
        assert not points_inward(parts)


def test_the_lean_of_normals_is_weighted_by_area():
    points = np.array([(0, 0, 0), (3, 0, 0), (0, 1, 0), (0, 0, 1), (1, 0, 1), (0, 1, 1)], np.float32)
    normals = np.repeat(np.array([(0, 0, 1), (1, 0, 0)], np.float32), 3, axis=0)
    assert mean_lean(points, normals, np.arange(6).reshape(2, 3)) == pytest.approx(90 / 4)
