"""Decides which results of earlier exports still hold."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import is_dataclass
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from ....model.mesh import Lod, Mesh, Submesh
from ....model.options import ExportOptions
from ....model.report import Report
from ....model.skeleton import Skeleton
from ....model.vertices import Array, Geometry
from ...common import access, arrays
from ...common.clip_sources import is_armature
from ...common.dependencies import is_animated
from ...common.digests import round_matrix
from ...common.selection import armature_of, empties_on_bones, parent_bone_of
from ..animation.recall import Recall
from ..animation.skeleton import ExportedSkeleton, FileSkeleton
from ..mesh.evaluation import MeshInstance
from ..mesh.extraction import ExtractedMesh
from .cache import RESULTS
from .datablocks import Block, BlockDigests, Playing
from .materials import describe_material
from .properties import NotComparableError

Result = TypeVar("Result")
CHANGED_BY_WRITING = frozenset([list, dict, Mesh, Submesh, Geometry, Lod, Skeleton, FileSkeleton, ExportedSkeleton])


class _CachedRecall(Recall):
    def __init__(self, subject: Hashable, inputs: object) -> None:
        self._subject, self._inputs = subject, inputs

    def __call__(self, details: object, make: Callable[[], Result]) -> Result:
        return RESULTS.get(self._subject, (self._inputs, describe_value(details)), make, _size_of, Report())

    def holds(self, details: object) -> bool:
        return RESULTS.holds(self._subject, (self._inputs, describe_value(details)))


class Reuse:
    """For one export. Inputs are compared by content, so it does not matter how an edit was made."""

    def __init__(self, destination: Path, options: ExportOptions) -> None:
        RESULTS.start_export()
        self.destination, self.digests = str(destination), BlockDigests()
        # The earlier export's own object, if equal, which Python then need not compare for each result.
        self._options = RESULTS.get(self.destination, options, lambda: options, lambda _: 0, Report())
        self._extracted: dict[int, tuple[ExtractedMesh, object]] = {}
        self._settings_of, self._material_of = cache(self.digests.of_settings), cache(describe_material)

    def get(
        self, subject: Hashable, describe: Callable[[], object], make: Callable[[], Result], report: Report
    ) -> Result:
        """Returns what `make` gave when `describe` last gave the same. It must not be changed; see `copy_model`."""
        try:
            inputs = self._options, describe()
        except NotComparableError:
            return make()
        return RESULTS.get((self.destination, subject), inputs, make, _size_of, report)

    def recall(self, subject: Hashable, describe: Callable[[], object]) -> Recall:
        """Returns a `get` for results that tell no report anything, and whose inputs differ only in some details."""
        try:
            return _CachedRecall((self.destination, subject), (self._options, describe()))
        except NotComparableError:
            return Recall()

    def set_inputs(self, surface: ExtractedMesh, inputs: object) -> None:
        """Records what a surface was extracted from, which spares reading its arrays."""
        self._extracted[id(surface)] = surface, inputs

    def describe_instances(self, instances: Sequence[MeshInstance], to_file: Array) -> list[object]:
        """Returns all that decides the vertices and submeshes which the instances give in a file, but baked maps."""
        return [
            vars(one)
            | {
                "owner": (one.owner, one.owner.session_uid, one.owner.name),
                "matrix": round_matrix(to_file @ one.matrix),
                "surface": self.describe_surface(one.surface),
                "slots": self.describe_slots(one.slots),
                "source": (one.source, one.source and self._settings_of(one.source)),
                "group_weights": one.group_names and describe_value(one.group_weights),
            }
            for one in instances
        ]

    def describe_surface(self, surface: ExtractedMesh) -> object:
        if id(surface) not in self._extracted:
            self.set_inputs(surface, describe_value(vars(surface) | {"appearances": list(surface.appearances)}))
        return self._extracted[id(surface)][1]

    def describe_slots(self, slots: Sequence[Any]) -> object:
        return [(slot, slot.material and self._material_of(slot.material)) for slot in slots]

    def describe_motion(self, objects: Sequence[Any], to_file: Array) -> object:
        """Returns all that decides how the objects of a file move, in every clip."""
        armatures = list(filter(is_armature, dict.fromkeys(objects)))
        on_bones = [obj for rig in armatures for obj in (*rig.children_recursive, *empties_on_bones(rig))]
        objects = [*objects, *filter(parent_bone_of, on_bones)]
        # These follow the present influence of a constraint.
        carriers = [(armature_of(obj), parent_bone_of(obj)) for obj in objects if getattr(obj, "constraints", None)]
        return self.digests.of_all(objects, self._play_every_action, to_file, True), carriers, describe_scene()

    def _play_every_action(self, known: Block) -> Playing:
        (state, held), block = known.play_as_it_is(), known.block
        actions = self.digests.actions_of(block) if known.parts or is_animated(block) else {}
        return (state, [(action, slot and slot.handle) for action, slot in actions.items()]), [*held, *actions]


def describe_scene() -> object:
    """Returns what objects can see of the scene in which their clips are played."""
    scene = access.scene()
    render = scene.render
    timing = scene.name, scene.frame_start, scene.frame_end, render.fps, render.fps_base
    return timing, render.use_simplify and render.simplify_subdivision


def describe_value(value: Any) -> object:
    """Returns what can be compared in place of arrays, and of whatever holds them."""
    if isinstance(value, np.ndarray):
        return value.shape, arrays.checksum(value)
    if isinstance(value, dict):
        return [(key, describe_value(item)) for key, item in value.items()]
    if isinstance(value, list | tuple):
        return list(map(describe_value, value))
    return describe_value(vars(value)) if is_dataclass(value) and not value.__dataclass_params__.frozen else value  # type: ignore[union-attr]


def _size_of(result: object) -> int:
    """Returns the bytes of the arrays in a result."""
    size, values = 0, [result]
    for value in values:
        if (kind := type(value)) is np.ndarray:
            size += value.nbytes  # type: ignore[attr-defined]
        elif parts_of := _find_parts(kind):  # type: ignore[arg-type]
            values += parts_of(value)
    return size


@cache
def _find_parts(kind: Any) -> Callable[[Any], Iterable[Any]] | None:
    """Returns what gives the values in one of this type, if they may be arrays."""
    if issubclass(kind, list | tuple | dict):
        return dict.values if issubclass(kind, dict) else iter
    is_open = is_dataclass(kind) and not kind.__dataclass_params__.frozen and not issubclass(kind, FileSkeleton)  # type: ignore[union-attr,arg-type]
    return (lambda value: vars(value).values()) if is_open else None


def copy_model(value: Result) -> Result:
    """Copies a model as deep as writing it makes changes. Arrays, bones and clips are shared."""
    duplicate = object.__new__(type(value))
    parts = vars(duplicate)
    for name, part in vars(value).items():
        parts[name] = _copy_part(part) if type(part) in CHANGED_BY_WRITING else part
    return duplicate


def _copy_part(value: Any) -> Any:
    if isinstance(value, list):
        return [_copy_part(item) if type(item) in CHANGED_BY_WRITING else item for item in value]
    if isinstance(value, dict):
        return {key: _copy_part(item) if type(item) in CHANGED_BY_WRITING else item for key, item in value.items()}
    return copy_model(value)
