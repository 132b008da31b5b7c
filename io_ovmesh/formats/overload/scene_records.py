"""Which actors of a scene each source has exported, and what they were like then."""

from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass, field
from typing import NamedTuple

from ...model.report import Report
from ...model.scene import Engine, Node, Scene
from .actor_cache import ActorCache
from .actor_writer import distinct_ids

# No object's name holds a control character.
WORLD_KEY, INSTANCE_MARK = "\x01world", "\x02"
LEFT_BEHIND = "Actors that only an earlier copy of this .blend has stay in the scene; Take Over Files removes them"

Actors = dict[int, Node]
"""By id, and with ids for parents."""


class Claim(NamedTuple):
    """What an object knows of its actor; 0 where it knows nothing."""

    actor_id: int
    guid: int


def _renumber(node: Node, actor_id: int, parent: int | None) -> Node:
    result = copy(node)  # Several times as fast as `replace`.
    result.actor_id, result.parent = actor_id, parent
    return result


def actors_by_id(scene: Scene) -> Actors:
    ids = distinct_ids(scene)
    return {
        own: _renumber(node, own, None if node.parent is None else ids[node.parent])
        for own, node in zip(ids, scene.nodes, strict=True)
    }


def scene_of(actors: Actors, main_camera: int | None) -> Scene:
    places = {own: place for place, own in enumerate(actors)}
    nodes = [_renumber(node, node.actor_id, places.get(node.parent or 0)) for node in actors.values()]
    return Scene(nodes, Engine.OVERLOAD, main_camera=places.get(main_camera or 0))


def main_camera_id(scene: Scene) -> int | None:
    return None if scene.main_camera is None else scene.nodes[scene.main_camera].actor_id


@dataclass
class SceneRecord:
    marks: list[str] = field(default_factory=list)
    """Of the source."""
    inherited: list[str] = field(default_factory=list)
    """The marks of the sources that this one is a copy of."""
    written: str = ""
    """The actors as Blender's side gave them, before they were merged."""
    ids: dict[str, int] = field(default_factory=dict)
    """By the name of the object or instance."""

    def actors(self, cache: ActorCache | None = None) -> Actors:
        return actors_by_id((cache or ActorCache()).parse(self.written))

    def store(self, actors: Actors, main_camera: int | None, cache: ActorCache | None = None) -> None:
        self.written = (cache or ActorCache()).encode(scene_of(actors, main_camera))


def take_actors(
    own: SceneRecord, other: SceneRecord, claims: Mapping[str, Claim], is_own: bool, is_of_0_1: bool, report: Report
) -> None:
    """Moves the actors that are this source's from one record to the other.

    A `.blend` that was saved under another name is another source, but its objects still know their actors.
    """
    names = {key for key in other.ids if key != WORLD_KEY and INSTANCE_MARK not in key}
    if is_of_0_1:
        # That release did not say whose actors they are, and a headless export left nothing on the objects.
        ids = set(other.ids.values())
        knows_ids = any(claim.actor_id in ids and not claim.guid for claim in claims.values())
        is_own = is_own or knows_ids or 2 * len(names & claims.keys()) > len(names)
    if is_own and not own.ids:
        own.written, own.ids, other.ids = other.written, other.ids, {}
        own.inherited = sorted({*other.inherited, *other.marks} - {*own.marks})
        return
    actors, claimed = other.actors(), set(claims.values())
    taken = {n for n in names if is_own or ((a := actors.get(other.ids[n])) and Claim(a.actor_id, a.guid) in claimed)}
    if not taken:
        return
    taken.add(WORLD_KEY)
    moved = {key: number for key, number in other.ids.items() if key.partition(INSTANCE_MARK)[0] in taken}
    other.ids = {key: number for key, number in other.ids.items() if key not in moved}
    cameras = [main_camera_id(ActorCache().parse(record.written)) for record in (own, other)]
    own.store({n: actors[n] for n in moved.values() if n in actors} | own.actors(), cameras[0] or cameras[1])
    other.store({n: actors[n] for n in other.ids.values() if n in actors}, cameras[1])
    # Two sources may each have an object of one name.
    own.ids |= {f"{INSTANCE_MARK}{n}" if own.ids.get(key, n) != n else key: n for key, n in moved.items()}
    own.inherited = sorted({*own.inherited, *other.inherited, *other.marks} - {*own.marks})
    for name in sorted(names - taken):
        report.warn(LEFT_BEHIND, name)
