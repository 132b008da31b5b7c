"""Spares the next export of a scene the reading and writing of the actors that have not changed."""

import io
from collections.abc import Callable, Hashable
from copy import copy
from typing import Any, TypeVar

from ...model.report import Report
from ...model.scene import Node, Scene
from ..common.xml_trees import parse_element
from .actor_reader import link_actors, read_actor, read_actors
from .actor_writer import encode_actor, encode_actors
from .fields import read_int

Result = TypeVar("Result")


class ActorCache:
    """Reads and writes scenes whose colliders stay in the extras. Each result is found again by all of its input."""

    def __init__(self) -> None:
        self._earlier: dict[Hashable, Any] = {}
        self._results: dict[Hashable, Any] = {}

    def start_export(self) -> None:
        """Forgets what the last export did not use."""
        self._earlier, self._results = self._results, {}

    def _get(self, key: Hashable, make: Callable[[], Result]) -> Result:
        if key not in self._results:
            self._results[key] = self._earlier[key] if key in self._earlier else make()
        result: Result = self._results[key]
        return result

    def encode(self, scene: Scene, as_prefab: bool = False) -> str:
        texts: list[str] = []

        def encode_once(node: Node, actor_id: int, parent_id: int) -> str:
            transform = node.position.tobytes(), node.rotation.tobytes(), node.scale.tobytes()
            held = repr([vars(one) for one in (*node.entities, *node.lights, *node.cameras)])
            key = node.name, node.active, actor_id, node.guid, parent_id, transform, held, *node.extras
            texts.append(self._get(key, lambda: encode_actor(node, actor_id, parent_id)))
            return texts[-1]

        text = encode_actors(scene, as_prefab, encode_once)
        self._results["scene", text] = texts
        return text

    def find(self, text: str) -> Scene | None:
        """Returns the scene of a text that this export or the last has encoded. What its nodes hold is shared."""
        if (texts := self._results.get(("scene", text), self._earlier.get(("scene", text)))) is None:
            return None
        found = [self._get(one, lambda one=one: _parse_actor(one)) for one in texts]  # type: ignore[misc]
        return link_actors([copy(node) for node, _ in found], [parent for _, parent in found], False, Report())

    def parse(self, text: str) -> Scene:
        if not text:
            return Scene()
        return self.find(text) or read_actors(io.BytesIO(text.encode(errors="replace")), "utf-8", Report())


def _parse_actor(text: str) -> tuple[Node, int]:
    actor = parse_element(text, "actor")
    return read_actor(actor), read_int(actor, "parent")
