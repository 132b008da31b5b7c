"""Hypothesis strategies for models."""

import numpy as np
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from io_ovmesh.model.animation import BoneTrack, Clip, Pose
from io_ovmesh.model.mesh import Lod, Mesh, Operation, Submesh
from io_ovmesh.model.skeleton import AnimationLink, Bone, Skeleton
from io_ovmesh.model.vertices import Element, Geometry, Semantic, Weights

names = st.text(st.characters(exclude_categories=("Cs", "Cc", "Cn")), min_size=1, max_size=8)
numbers = st.floats(-(2.0**40), 2.0**40, width=32)
OPERATIONS = [operation for operation in Operation if "ADJ" not in operation.name]


def tables(rows, columns, elements=numbers):
    return arrays(np.float32, (rows, columns), elements=elements)


@st.composite
def geometries(draw):
    count = draw(st.integers(3, 7))
    channels = [(Semantic.POSITION, 0, 3)]
    channels += [(Semantic.NORMAL, 0, 3)] * draw(st.booleans())
    channels += [(Semantic.UV, index, draw(st.integers(1, 4))) for index in range(draw(st.integers(0, 3)))]
    channels += [(Semantic.TANGENT, 0, draw(st.integers(3, 4)))] * draw(st.booleans())
    geometry = Geometry([Element(semantic, draw(tables(count, width)), index) for semantic, index, width in channels])
    if draw(st.booleans()):
        bones = draw(arrays(np.uint16, count, elements=st.integers(0, 200)))
        geometry.weights = Weights(np.arange(count, dtype=np.uint32), bones, np.ones(count, np.float32))
    return geometry


@st.composite
def meshes(draw, animated=True):
    mesh = Mesh(shared_geometry=draw(st.none() | geometries()), version="1.100")
    for name in draw(st.lists(names, min_size=1, max_size=3, unique=True)):
        own = draw(geometries() if mesh.shared_geometry is None else st.none() | geometries())
        count = len(mesh.shared_geometry if own is None else own)
        indices = draw(arrays(draw(st.sampled_from([np.uint16, np.uint32])), 12, elements=st.integers(0, count - 1)))
        mesh.submeshes.append(Submesh(draw(names), indices, own, draw(st.sampled_from(OPERATIONS)), name))
    mesh.lods = [Lod(8.0 * n, [s.indices[:6] for s in mesh.submeshes]) for n in range(1, draw(st.integers(1, 3)))]
    for target in list(mesh.geometries())[: animated * draw(st.integers(0, 2))]:
        mesh.poses.append(Pose(draw(names), target, np.array([0, 2], np.uint32), draw(tables(2, 3))))
    return mesh


def rotations(rows):
    def normalised(values):
        values = values.astype(np.float64) + np.array([1e-3, 0, 0, 0]) * ~values.any(axis=1, keepdims=True)
        return (values / np.linalg.norm(values, axis=1, keepdims=True)).astype(np.float32)

    return tables(rows, 4, st.floats(-1, 1, width=32).map(lambda value: float(np.float32(round(value, 6))))).map(
        normalised
    )


@st.composite
def skeletons(draw, numbers=numbers, scales=numbers):
    skeleton = Skeleton()
    for handle, name in enumerate(draw(st.lists(names, min_size=1, max_size=5, unique=True))):
        parent = draw(st.none() | st.integers(0, handle - 1)) if handle else None
        position, scale = draw(tables(1, 3, numbers))[0], draw(tables(1, 3, scales))[0]
        skeleton.bones.append(Bone(name, parent, position, draw(rotations(1))[0], scale))
    for name in draw(st.lists(names, max_size=2, unique=True)):
        times = np.array([0, 0.3, 1], np.float32)
        moved = draw(st.sets(st.integers(0, len(skeleton.bones) - 1)))
        keys = [(draw(tables(3, 3, numbers)), draw(rotations(3)), draw(tables(3, 3, scales))) for _ in moved]
        skeleton.clips.append(
            Clip(name, 1.0, [BoneTrack(b, times, *k) for b, k in zip(sorted(moved), keys, strict=True)])
        )
    skeleton.links = [AnimationLink(name, 0.5) for name in draw(st.lists(names, max_size=1))]
    return skeleton
