"""Puts exported nodes into the scene that is already there, keeping actor ids and the work done in the editor."""

import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from ...model.report import Report
from ...model.scene import Entity, Node, Scene
from ..common.xml_trees import parse_element
from .actor_cache import ActorCache
from .actor_fields import ActorFields, Fields, apply_changes, read_fields
from .actor_reader import further_components, read_actor
from .fields import read_int
from .scene_records import Actors, SceneRecord, actors_by_id, main_camera_id, scene_of
from .three_way import is_same, merge_changes

KEPT_BARE = "These actors of deleted objects were kept, since they have scripts, components or children from Overload"
OWN_SHAPE = "These actors keep the physical component that was added in Overload; remove it there to get Blender's"


@dataclass
class NodeOrigin:
    """How to know a node again."""

    key: str
    earlier_id: int = 0
    """The id that its object had in this file, perhaps under another name."""
    just_imported: bool = False
    """Whether it came from this file, and has not been exported to it since."""
    imported: list[str] | None = None
    """Its extras as they were imported, if they have changed since."""


def _is_still(known: Node, actor: Node | None) -> bool:
    """Tells whether an actor is the same. The editor reuses deleted ids, and version 1.8 drops the guid."""
    if actor is None or (known.guid and actor.guid):
        return actor is not None and (known.guid == actor.guid or known.name == actor.name)
    models = {entity.mesh for entity in known.entities} & {entity.mesh for entity in actor.entities}
    return known.name == actor.name or bool(models)


def _imported_actor(node: Node, source: NodeOrigin) -> Node | None:
    """Returns the actor as it was when the node's object was imported from it."""
    extras = node.extras if source.imported is None else source.imported
    actor = parse_element(extras[0], "actor") if extras else None
    return None if actor is None else replace(read_actor(actor), parent=read_int(actor, "parent") or None)


class SceneMerger:
    def __init__(self, theirs: Scene, record: SceneRecord, report: Report, cache: ActorCache | None = None) -> None:
        self.record, self.report, self._cache = record, report, cache or ActorCache()
        earlier = self._cache.parse(record.written)
        self.actors, self.bases = actors_by_id(theirs), actors_by_id(earlier)
        self._cameras = main_camera_id(earlier), main_camera_id(theirs)

    def merge(self, ours: Scene, sources: Sequence[NodeOrigin], is_gone: Callable[[str], bool]) -> Scene:
        """Gives our nodes their ids, and updates the record. `is_gone` says if a key that is absent was deleted."""
        matches = self._assign_ids(ours, sources)
        ids = {source.key: node.actor_id for source, node in zip(sources, ours.nodes, strict=True)}
        # As they will be read again, so that rounding is not taken for a change.
        fresh = actors_by_id(self._cache.parse(self._cache.encode(ours)))
        self._rebind_others(fresh, matches)
        for own, base in matches.items():
            self._keep_body_from_editor(base, fresh[own], self.actors[own])
        for own, node in fresh.items():
            self.actors[own] = _merge_node(matches[own], node, self.actors[own]) if own in matches else node
        known = {own for own, base in self.bases.items() if own not in fresh and _is_still(base, self.actors.get(own))}
        absent = {key: own for key, own in self.record.ids.items() if key not in ids and own in known}
        self._remove({own for key, own in absent.items() if is_gone(key)})
        resting = {key: own for key, own in absent.items() if not is_gone(key)}
        self._break_cycles(fresh)

        earlier_camera, their_camera = self._cameras
        camera = main_camera_id(ours) or earlier_camera
        recorded = fresh | {own: self.bases[own] for own in resting.values()}
        self.record.ids = ids | resting
        self.record.store(recorded, camera, self._cache)
        takes_over = their_camera is None or earlier_camera not in (None, camera)
        return scene_of(self.actors, camera if takes_over else None)

    def _assign_ids(self, ours: Scene, sources: Sequence[NodeOrigin]) -> Actors:
        """Returns what each actor that is already there was like when Blender last saw it."""
        imported = list(map(_imported_actor, ours.nodes, sources))
        from_here = [actor if source.just_imported else None for actor, source in zip(imported, sources, strict=True)]
        by_name = [self.bases.get(self.record.ids.get(source.key, 0)) for source in sources]
        by_note = [self.bases.get(source.earlier_id) for source in sources]
        # A duplicate of an object carries the same claims; the one that kept its name is the original.
        claims = [
            (rank, known.name != node.name, place, known)
            for rank, candidates in enumerate((from_here, by_name, by_note))
            for place, (node, known) in enumerate(zip(ours.nodes, candidates, strict=True))
            if known
        ]
        matches: Actors = {}
        claims.sort(key=lambda claim: claim[:3])
        for *_, place, known in claims:
            node, actor = ours.nodes[place], self.actors.get(known.actor_id)
            if actor and not node.actor_id and known.actor_id not in matches and _is_still(known, actor):
                matches[known.actor_id] = known
                node.actor_id, node.guid = actor.actor_id, actor.guid or known.guid
        taken, guids = set(self.actors), {0, *(actor.guid for actor in self.actors.values())}
        # Scripts refer to actors, so one that is new to this file keeps what it was known by if that is free.
        for node, *candidates in zip(ours.nodes, by_name, by_note, imported, strict=True):
            former = next(filter(None, candidates), None)
            if not node.actor_id and former and former.actor_id > 0 and former.actor_id not in taken:
                node.actor_id, node.guid = former.actor_id, 0 if former.guid in guids else former.guid
                taken.add(node.actor_id)
                guids.add(node.guid)
        unused = count(max([0, *taken, *self.bases]) + 1)
        for node in ours.nodes:
            node.actor_id, node.guid = node.actor_id or next(unused), node.guid or secrets.randbits(62) + 1
        return matches

    def _keep_body_from_editor(self, base: Node, ours: Node, theirs: Node) -> None:
        """Takes our physical component away where the editor gave the actor its own. Two would be two bodies."""
        if base.extras == theirs.extras or not (present := _bodies_of(theirs)):
            return
        if present.keys().isdisjoint(_bodies_of(base)) and (own := _bodies_of(ours)):
            self.report.warn(OWN_SHAPE, ours.name)
            ours.extras = apply_changes(ours.extras, ActorFields(components=own), ActorFields())

    def _rebind_others(self, fresh: Actors, matches: Actors) -> None:
        """Actors that were not exported may show a model whose materials have changed places."""
        changes: dict[str, list[tuple[Entity, Entity]]] = {}
        for own, base in matches.items():
            for old, new in zip(base.entities, fresh[own].entities, strict=False):
                changes.setdefault(old.mesh, []).append((old, new if old.mesh == new.mesh else old))
        for own, actor in self.actors.items():
            for entity in actor.entities[:1] if own not in fresh else ():
                pairs = changes.get(entity.mesh, [])
                if pairs and all(old.materials != new.materials for old, new in pairs):
                    actor.entities = [replace(entity, materials=_rebind(*pairs[0], entity))]

    def _remove(self, gone: set[int]) -> None:
        """Removes the actor of a deleted object; it stays, bare, while something of the user's depends on it."""
        needed = {
            own for own in gone if set(further_components(self.actors[own])) - set(further_components(self.bases[own]))
        }
        climbing = [*needed, *(own for own in self.actors if own not in gone)]
        for own in climbing:
            if (parent := self.actors[own].parent) in gone - needed and parent:
                needed.add(parent)
                climbing.append(parent)
        for own in gone:
            actor, base = self.actors[own], self.bases[own]
            if own in needed:
                self.report.warn(KEPT_BARE, actor.name)
                bare = replace(base, entities=[], lights=[], cameras=[], extras=[])
                self.actors[own] = _merge_node(base, bare, actor)
            else:
                self.report.inform("Actors of deleted objects were removed", self.actors.pop(own).name)

    def _break_cycles(self, fresh: Actors) -> None:
        """Parents set in the editor and in Blender can contradict each other; then Blender's count."""
        for own in fresh:
            seen, above = set(), self.actors[own].parent
            while above in self.actors and above and above not in seen:
                seen.add(above)
                above = self.actors[above].parent
            for member in seen & fresh.keys() if own in seen else ():
                self.actors[member] = _place_like(fresh[member], self.actors[member])


def _bodies_of(node: Node) -> dict[str, Fields]:
    return read_fields(node.extras).bodies() if any("CPhysical" in text for text in node.extras) else {}


def _place_like(model: Node, node: Node) -> Node:
    return replace(node, parent=model.parent, position=model.position, rotation=model.rotation, scale=model.scale)


def _rebind(base: Entity, ours: Entity, theirs: Entity) -> dict[int, str]:
    """Moves a material that the user bound in place of ours to the new index of ours."""
    if base.materials == ours.materials:
        return theirs.materials
    chosen = {name: theirs.materials[n] for n, name in base.materials.items() if theirs.materials.get(n, name) != name}
    return {
        n: theirs.materials.get(n, name) if base.materials.get(n) == name else chosen.get(name, name)
        for n, name in ours.materials.items()
    }


def _merge_node(base: Node, ours: Node, theirs: Node) -> Node:
    if base.extras == ours.extras and ours.guid == theirs.guid:  # The extras are the whole actor.
        return theirs
    sides = base, ours, theirs
    node = replace(
        theirs,
        name=merge_changes(*(n.name for n in sides)),
        active=merge_changes(*(n.active for n in sides)),
        guid=ours.guid,
    )
    node.extras = apply_changes(theirs.extras, read_fields(base.extras), read_fields(ours.extras), ours.extras)
    turned = not (is_same(base.rotation, ours.rotation) or is_same(base.rotation, np.negative(ours.rotation)))
    moved = not (is_same(base.position, ours.position) and is_same(base.scale, ours.scale))
    # A transform means something only under its parent, so the two come from one side.
    if turned or moved or base.parent != ours.parent:
        node = _place_like(ours, node)
    entity = merge_changes(*(next(iter(side.entities), None) for side in sides))
    if entity and all(side.entities for side in sides):
        entity = replace(entity, materials=_rebind(*(side.entities[0] for side in sides)))
    camera = merge_changes(*(next(iter(side.cameras), None) for side in sides))
    node.entities, node.cameras = list(filter(None, [entity])), list(filter(None, [camera]))
    node.lights = list(merge_changes(*({light.kind: light for light in side.lights} for side in sides)).values())
    return node
