"""Gives a scene what blender2ogre's `merge.`, `static.` and `instanced.` collections ask for."""

from collections.abc import Sequence

import bpy
import numpy as np

from ....model.scene import Entity, Node
from ...common.blender2ogre import BATCHES, MERGE, collections_by_object, merged_name, merged_origin, name_after_prefix
from ...common.selection import armature_of, has_content, with_merged_objects
from ...common.user_data import export_user_data
from ..builder import MeshExportBuilder
from ..colliders import with_colliders
from .instances import EntityGeometry
from .nodes import NodeExporter, NodeSource

GAME_MAKES = "The game must create these static geometries or instance managers before it loads the scene"


class MergedCollections:
    """Keeps the objects of each `merge.` collection from getting nodes, and adds one entity for them."""

    def __init__(self, objects: Sequence[bpy.types.Object], builder: MeshExportBuilder) -> None:
        self.builder, collections = builder, collections_by_object(MERGE)
        self.members: dict[bpy.types.Collection, list[bpy.types.Object]] = {}
        self.others = [] if collections else list(objects)
        for obj in with_colliders(with_merged_objects(objects, collections)) if collections else ():
            is_member = obj in collections and has_content(obj)
            if is_member and not (armature_of(obj) or obj.rigid_body or builder.dependencies.may_move(obj)):
                self.members.setdefault(collections[obj], []).append(obj)
            else:
                builder.report.inform(
                    "Objects that move, or have a rig or rigid body, were not merged", obj.name, is_member
                )
                self.others.append(obj)

    def add_to(self, gathered: NodeExporter) -> None:
        everything = [obj for members in self.members.values() for obj in members]
        found = self.builder.evaluator(everything).instances(everything) if everything else {}
        for collection, members in sorted(self.members.items(), key=lambda item: item[0].name):
            members.sort(key=lambda obj: obj.name_full)
            if not (instances := [one for obj in members for one in found[obj] if one.surface.parts]):
                continue
            name, matrix = merged_name(collection), np.eye(4)
            matrix[:3, 3] = merged_origin(collection)
            entity = Entity("", visible=not all(obj.hide_render for obj in members))
            entity.casts_shadows = any(obj.visible_shadow for obj in members)
            node = Node(name, position=(gathered.axes.space.to_file @ matrix)[:3, 3], entities=[entity])
            for obj in members:
                node.user_data |= export_user_data(obj, gathered.report)
            place = gathered.add_node(node, NodeSource(members[0], matrix, False, name))
            shown = EntityGeometry(entity, place, members[0], instances, matrix, movers=frozenset([collection]))
            shown.is_joined, shown.stem = True, name
            gathered.shown.append(shown)


def add_batches(gathered: NodeExporter) -> None:
    """Names the static geometry or instance manager of each entity whose object, or instanced object, has one."""
    for attribute in BATCHES:
        if not (collections := collections_by_object(attribute)):
            continue
        for shown in gathered.shown:
            owners = (shown.maker(), shown.holder, *(instance.owner for instance in shown.instances))
            collection = next((collections[obj] for obj in owners if obj in collections), None)
            if collection and (name := name_after_prefix(collection)):
                shown.entity.attributes = shown.entity.attributes | {attribute: name}
                gathered.report.inform(GAME_MAKES, collection.name)
                node = gathered.scene.nodes[shown.place]
                is_stuck = attribute == "static" and bool(node.clips)
                gathered.report.warn("Static geometry does not follow the clips of its node", node.name, is_stuck)
