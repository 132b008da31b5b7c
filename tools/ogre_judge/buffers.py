"""Ogre's vertex and index buffers as arrays."""

import ctypes
from typing import Any

import numpy as np
import Ogre
from numpy.typing import NDArray

SEMANTICS = {
    Ogre.VES_POSITION: "position",
    Ogre.VES_NORMAL: "normal",
    Ogre.VES_TEXTURE_COORDINATES: "uv",
    Ogre.VES_DIFFUSE: "colour",
    Ogre.VES_TANGENT: "tangent",
    Ogre.VES_BINORMAL: "binormal",
}


def submeshes_of(mesh: Ogre.Mesh) -> list[Ogre.SubMesh]:
    return [mesh.getSubMesh(number) for number in range(mesh.getNumSubMeshes())]


def vertex_data_of(mesh: Ogre.Mesh, submesh: Ogre.SubMesh) -> Ogre.VertexData:
    return mesh.sharedVertexData if submesh.useSharedVertices else submesh.vertexData


def buffer_bytes(buffer: Ogre.HardwareBuffer) -> bytes:
    address = buffer.lock(Ogre.HardwareBuffer.HBL_READ_ONLY)
    data = ctypes.string_at(int(address), buffer.getSizeInBytes())
    buffer.unlock()
    return data


def element_values(vertex_data: Ogre.VertexData, element: Ogre.VertexElement) -> NDArray[Any] | None:
    """One vertex element as floats, or None for a type that this tool does not decode."""
    kind = element.getType()
    if kind <= Ogre.VET_FLOAT4:
        dtype, count, scale = "f4", kind + 1, 1
    elif Ogre.VET_HALF1 <= kind <= Ogre.VET_HALF4:
        dtype, count, scale = "f2", kind - Ogre.VET_HALF1 + 1, 1
    elif kind == Ogre.VET_UBYTE4_NORM:
        dtype, count, scale = "u1", 4, 255
    else:
        return None
    buffer = vertex_data.vertexBufferBinding.getBuffer(element.getSource())
    strides = (buffer.getVertexSize(), np.dtype(dtype).itemsize)
    shape = (vertex_data.vertexCount, count)
    raw = np.ndarray(shape, dtype, buffer_bytes(buffer), element.getOffset(), strides)
    return raw.astype("f4") / scale


def attributes(vertex_data: Ogre.VertexData) -> dict[str, NDArray[Any]]:
    found = {}
    declaration = vertex_data.vertexDeclaration
    for number in range(declaration.getElementCount()):
        element = declaration.getElement(number)
        name = SEMANTICS.get(element.getSemantic())
        if name and (values := element_values(vertex_data, element)) is not None:
            found[f"uv{element.getIndex()}" if name == "uv" else name] = values
    return found


def triangles(submesh: Ogre.SubMesh, vertex_count: int) -> NDArray[Any]:
    index_data = submesh.indexData
    if index_data.indexCount:
        buffer = index_data.indexBuffer
        indices = np.frombuffer(buffer_bytes(buffer), f"u{buffer.getIndexSize()}")
        indices = indices[index_data.indexStart :][: index_data.indexCount].astype(int)
    else:
        indices = np.arange(vertex_count)
    if submesh.operationType == Ogre.RenderOperation.OT_TRIANGLE_LIST:
        return indices[: len(indices) // 3 * 3].reshape(-1, 3)
    faces = np.stack([indices[:-2], indices[1:-1], indices[2:]], axis=1)
    if submesh.operationType == Ogre.RenderOperation.OT_TRIANGLE_STRIP:
        faces[1::2] = faces[1::2][:, [1, 0, 2]]
    elif submesh.operationType == Ogre.RenderOperation.OT_TRIANGLE_FAN:
        faces[:, 0] = indices[0]
    else:
        return np.empty((0, 3), int)
    return faces
