"""Keeps true what a `.scene` file stated, when its objects are copied or it goes out with other axes or units."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress

from ....geometry.axes import Space
from ....model.report import Report
from ....model.scene import HasExtras, Node


def convert_attributes(attributes: dict[str, str], source: Space, target: Space) -> dict[str, str]:
    """Returns the attributes of a <scene>, with OgreMax's axis and unit stated for another space."""
    converted = dict(attributes)
    if "upAxis" in converted and source.axes != target.axes:
        converted["upAxis"] = "z" if target.axes == "Z_UP" else "y"
    # Blender stores the unit in 32 bits.
    if abs((ratio := source.unit_size / target.unit_size) - 1) > 1e-6:
        converted.pop("unitType", None)
        with suppress(KeyError, ValueError):
            converted["unitsPerMeter"] = f"{float(converted.pop('unitsPerMeter').replace(',', '.')) * ratio:.6g}"
    return converted


def _with_ids(nodes: Iterable[Node]) -> Iterator[tuple[str, Node, HasExtras]]:
    for node in nodes:
        for holder in (node, *node.entities, *node.lights, *node.cameras):
            if "id" in holder.attributes:
                yield f"{type(holder).__name__} {holder.attributes['id']}", node, holder


def repeated_ids(nodes: Iterable[Node]) -> set[str]:
    """Returns the ids that several nodes, entities, lights or cameras have, each after its kind."""
    return {key for key, count in Counter(key for key, *_ in _with_ids(nodes)).items() if count > 1}


def drop_repeated_ids(nodes: Iterable[Node], allowed: Iterable[str], report: Report) -> None:
    """Leaves each id to the first that has it, but for those that are allowed to repeat."""
    seen, shared = set(), set(allowed)
    for key, node, holder in _with_ids(nodes):
        if key in seen and key not in shared:
            del holder.attributes["id"]
            report.warn("These were written without their id, since another element has the same", node.name)
        seen.add(key)
