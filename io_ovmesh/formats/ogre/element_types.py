"""Vertex element types: their ids in each engine, and their bytes."""

from functools import cache

import numpy as np

from ...model.errors import OvmeshError
from ...model.vertices import Array, Element, Storage

ElementType = tuple[Storage, int]
"""A storage and a number of components."""


def _family(first_id: int, storage: Storage) -> dict[int, ElementType]:
    return {first_id + extra: (storage, extra + 1) for extra in range(4)}


CLASSIC_TYPES: dict[int, ElementType] = {
    **_family(0, Storage.FLOAT),
    4: (Storage.COLOUR, 4),
    **_family(5, Storage.SHORT),
    9: (Storage.UBYTE, 4),
    10: (Storage.COLOUR_ARGB, 4),
    11: (Storage.COLOUR_ABGR, 4),
}
_LATER_TYPES: dict[int, ElementType] = {
    **CLASSIC_TYPES,
    **_family(12, Storage.DOUBLE),
    **_family(16, Storage.USHORT),
    **_family(20, Storage.INT),
    **_family(24, Storage.UINT),
    28: (Storage.BYTE, 4),
    29: (Storage.BYTE_NORM, 4),
    30: (Storage.UBYTE_NORM, 4),
    31: (Storage.SHORT_NORM, 2),
    32: (Storage.SHORT_NORM, 4),
    33: (Storage.USHORT_NORM, 2),
    34: (Storage.USHORT_NORM, 4),
}
OGRE_14_TYPES: dict[int, ElementType] = {**_LATER_TYPES, 35: (Storage.PACKED, 4), **_family(36, Storage.HALF)}
NEXT_TYPES: dict[int, ElementType] = {
    **{number: kind for number, kind in _LATER_TYPES.items() if number not in (5, 7, 16, 18)},
    35: (Storage.HALF, 2),
    36: (Storage.HALF, 4),
}

# The type of one component, and the stored value that means 1.
COMPONENTS: dict[Storage, tuple[str, int]] = {
    Storage.FLOAT: ("f4", 1),
    Storage.DOUBLE: ("f8", 1),
    Storage.HALF: ("f2", 1),
    Storage.BYTE: ("i1", 1),
    Storage.UBYTE: ("u1", 1),
    Storage.SHORT: ("i2", 1),
    Storage.USHORT: ("u2", 1),
    Storage.INT: ("i4", 1),
    Storage.UINT: ("u4", 1),
    Storage.BYTE_NORM: ("i1", 127),
    Storage.UBYTE_NORM: ("u1", 255),
    Storage.SHORT_NORM: ("i2", 32767),
    Storage.USHORT_NORM: ("u2", 65535),
}
# Types that fill one 32-bit word: the lowest bit, the width, and the value that means 1, of each component.
_RGBA = ((0, 8, 255), (8, 8, 255), (16, 8, 255), (24, 8, 255))
BIT_FIELDS = {
    Storage.COLOUR: _RGBA,
    Storage.COLOUR_ABGR: _RGBA,
    Storage.COLOUR_ARGB: (_RGBA[2], _RGBA[1], _RGBA[0], _RGBA[3]),
    Storage.PACKED: ((0, 10, 511), (10, 10, 511), (20, 10, 511), (30, 2, 1)),
}
WORD_COLOURS = (Storage.COLOUR, Storage.COLOUR_ABGR, Storage.COLOUR_ARGB)


def type_of(element: Element) -> ElementType:
    return element.storage, element.values.shape[1]


def type_id(element: Element, types: dict[int, ElementType]) -> int:
    wanted = type_of(element)
    return next(number for number, kind in types.items() if kind == wanted)


@cache
def size_of(kind: ElementType) -> int:
    storage, components = kind
    return 4 if storage in BIT_FIELDS else np.dtype(COMPONENTS[storage][0]).itemsize * components


def decode(buffer: Array, offset: int, kind: ElementType, prefix: str) -> Array:
    """Decodes an element from a (vertices, stride) byte buffer; `encode` gives the same bytes back."""
    storage, _ = kind
    raw = buffer[:, offset : offset + size_of(kind)]
    if storage in BIT_FIELDS:
        words = raw.view(prefix + "u4").astype(np.int64)
        shifts, widths, ones = np.array(BIT_FIELDS[storage]).T
        parts = (words >> shifts) & ((1 << widths) - 1)
        if storage is Storage.PACKED:
            parts -= (parts >> (widths - 1)) << widths
        return (parts / ones).astype(np.float32)
    code, one = COMPONENTS[storage]
    with np.errstate(invalid="ignore"):
        values = raw.view(prefix + code).astype(np.result_type(code, np.float32))
    return values if one == 1 else values / np.float32(one)


def encode(values: Array, storage: Storage, prefix: str) -> Array:
    """Returns (vertices, size) bytes."""
    if storage is Storage.FLOAT and values.dtype == prefix + "f4":
        stored = np.ascontiguousarray(values)
    elif storage in BIT_FIELDS:
        shifts, widths, ones = np.array(BIT_FIELDS[storage]).T
        lowest = -ones - 1 if storage is Storage.PACKED else 0
        parts = np.clip(np.rint(np.nan_to_num(values) * ones), lowest, ones).astype(np.int64)
        stored = ((parts & ((1 << widths) - 1)) << shifts).sum(axis=1, keepdims=True).astype(prefix + "u4")
    else:
        code, one = COMPONENTS[storage]
        if code[0] != "f":
            limits = np.iinfo(code)
            values = np.clip(np.rint(np.nan_to_num(values.astype(np.float64)) * one), limits.min, limits.max)
        with np.errstate(over="ignore", invalid="ignore"):
            stored = np.ascontiguousarray(values, prefix + code)
        if storage is Storage.HALF and (np.isinf(stored) & np.isfinite(values)).any():
            raise OvmeshError("a value is too large for a half float, which ends at 65,504; write full floats")
    return stored.view(np.uint8)


def encode_buffer(elements: list[Element], prefix: str) -> Array:
    """Returns (vertices, stride) bytes of interleaved elements."""
    parts = [encode(element.values, element.storage, prefix) for element in elements]
    # numpy copies a vertex's element much faster as one item than byte by byte.
    vertices = np.empty((len(parts[0]), 1), [("", f"V{part.shape[1]}") for part in parts])
    for name, part in zip(vertices.dtype.names or (), parts, strict=True):
        vertices[name] = part.view(vertices.dtype[name])
    return vertices.view(np.uint8)


def as_stored(storage: Storage, values: Array) -> Array:
    """Returns the values as a storage rounds them."""
    return decode(encode(values, storage, "<"), 0, (storage, values.shape[1]), "<")


def holds(storage: Storage, values: Array) -> bool:
    """Tells whether the values survive in a storage."""
    if storage is Storage.HALF and np.abs(values).max(initial=0) > np.finfo(np.float16).max:
        return False
    return bool(np.allclose(as_stored(storage, values), values, rtol=1e-6, atol=1e-6, equal_nan=True))
