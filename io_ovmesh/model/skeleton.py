"""Bones in their bind pose, and the clips that move them."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from .animation import Clip
from .errors import OvmeshError
from .vertices import Array

MAX_BONES = 256


@dataclass(eq=False, repr=False)
class Bone:
    """A transform relative to the parent. `rotation` is w, x, y, z."""

    name: str
    parent: int | None = None
    position: Array = field(default_factory=lambda: np.zeros(3, np.float32))
    rotation: Array = field(default_factory=lambda: np.array([1, 0, 0, 0], np.float32))
    scale: Array = field(default_factory=lambda: np.ones(3, np.float32))

    def __repr__(self) -> str:
        return f"Bone({self.name!r}, parent={self.parent})"


@dataclass(frozen=True)
class AnimationLink:
    """Borrows the clips of another skeleton file, by bone handle."""

    skeleton: str
    scale: float = 1.0


@dataclass(eq=False, repr=False)
class Skeleton:
    """The content of a `.skeleton` file. A bone's handle is its place in `bones`."""

    bones: list[Bone] = field(default_factory=list)
    clips: list[Clip] = field(default_factory=list)
    links: list[AnimationLink] = field(default_factory=list)
    cumulative: bool = False
    """Whether clips that play together add up, rather than being averaged."""
    version: str | None = None
    byte_order: str = "little"
    path: Path | None = None
    """The file that it was read from."""
    scales_by_matrix: bool | None = None
    """That of the engine that it was made for, where known; no file holds it."""

    def __repr__(self) -> str:
        return f"Skeleton({len(self.bones)} bones, clips {[clip.name for clip in self.clips]})"

    def parents_first(self) -> list[int]:
        """Returns every handle, each after its parent's."""
        children: dict[int | None, list[int]] = {}
        for handle, bone in enumerate(self.bones):
            children.setdefault(bone.parent, []).append(handle)
        order = list(children.get(None, ()))
        for handle in order:
            order.extend(children.get(handle, ()))
        if stranded := set(range(len(self.bones))) - set(order):
            place = f"bone {self.bones[min(stranded)].name!r}"
            raise OvmeshError("its parents form a cycle and never reach a root", place=place)
        return order
