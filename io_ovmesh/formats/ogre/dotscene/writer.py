"""Writes DotScene files as Ogre's own plug-in reads them."""

import io
import math
from collections import defaultdict
from functools import cache
from html import escape
from typing import BinaryIO

import numpy as np

from ....geometry.keyframes import resample
from ....model.collider import validate_collider
from ....model.errors import OvmeshError
from ....model.report import Report
from ....model.scene import Camera, Colour, Entity, HasExtras, Light, Node, NodeClip, Scene, UserData
from ...common.names import UNDECODED
from ...common.xml_input import parse_xml
from ...common.xml_output import NOT_IN_XML, XmlWriter, row_template
from ...common.xml_trees import encode_document
from .extras import TIME_DIGITS, WITH_OWN_EXTRAS, parse_extras, restore_extras
from .physics import COLLISION_FILE, lone_collision_file, to_user_data
from .reader import DEEPEST_NESTING
from .values import read_finite

TRANSFORM = (
    row_template("position", "xyz") + row_template("rotation", ["qw", "qx", "qy", "qz"]) + row_template("scale", "xyz")
)
KEYFRAME = f'<keyframe time="%.9g">{TRANSFORM}</keyframe>'
# The kept elements that Ogre finds by name, each with the kind whose names it shares.
NAMED = {
    "particleSystem": "particleSystem",
    "billboardSet": "billboardSet",
    "plane": "entity",
    "animations/animation": "animation",
}


@cache
def _transform_lines(depth: int) -> str:
    return TRANSFORM.replace("><", ">\n" + "\t" * depth + "<")


class DotSceneWriter:
    def __init__(self, file: BinaryIO, scene: Scene, report: Report) -> None:
        self.file, self.scene, self.report = file, scene, report
        self._buffer = io.BytesIO()
        self.xml = XmlWriter(self._buffer)
        self._holders: list[HasExtras] = [scene]
        """In the order of their elements."""
        self._children = scene.children()
        tables = ([getattr(node, name) for node in scene.nodes] for name in ("position", "rotation", "scale"))
        self._transforms = (np.hstack([np.array(table, np.float64) for table in tables]) + 0.0).tolist()
        self._taken: dict[str, dict[str, int]] = defaultdict(dict)

    def write(self) -> None:
        scene, xml = self.scene, self.xml
        if len(scene.generations()) > DEEPEST_NESTING:
            raise OvmeshError(f"nodes are nested more than {DEEPEST_NESTING} deep")
        for collider in scene.colliders():
            validate_collider(collider)
        self._put_main_camera_first()
        with xml.element("scene", formatVersion="1.1"):
            with xml.element("nodes"):
                for place in self._children.get(None, ()):
                    self._write_node(place)
            with xml.element("environment"):
                self._write_colour("colourAmbient", scene.ambient)
                self._write_colour("colourBackground", scene.background)
            self._write_user_data(scene.user_data)
        has_extras = any(holder.attributes or holder.extras for holder in self._holders)
        self.file.write(self._with_extras() if has_extras else self._buffer.getvalue())

    def _put_main_camera_first(self) -> None:
        """Puts the main camera first, since the format names none and readers take the first."""
        nodes, place = self.scene.nodes, self.scene.main_camera
        if place is None or not any(node.cameras for number, node in enumerate(nodes) if number != place):
            return
        leads_to_camera: set[int] = set()
        for rows in reversed(self.scene.generations()):
            leads_to_camera |= {n for n in rows if nodes[n].cameras or leads_to_camera & {*self._children.get(n, ())}}
        while place is not None:
            siblings = self._children[nodes[place].parent]
            first = next((number for number, other in enumerate(siblings) if other in leads_to_camera), 0)
            siblings.remove(place)
            siblings.insert(first, place)
            place = nodes[place].parent

    def _with_extras(self) -> bytes:
        root = parse_xml(self._buffer, ("scene",))
        written = zip(root.iter(*WITH_OWN_EXTRAS), self._holders, strict=True)
        # A copied node has lost its id, and leaves the names to its original.
        for element, holder in sorted(written, key=lambda pair: "id" not in pair[1].attributes):
            kept = parse_extras(holder)
            for path, kind in NAMED.items() if element.tag == "node" else ():
                for named in kept.iterfind(f"{path}[@name]"):
                    if (name := named.get("name")) and (unique := self._make_unique(kind, name)) != name:
                        named.set("name", unique)
                        named.attrib.pop("id", None)
            restore_extras(element, kept)
        return encode_document(root, "\t")

    def _make_unique(self, kind: str, name: str) -> str:
        """Makes a name unique. Ogre stops at the second node, entity, light, camera or animation of one name."""
        taken, unique = self._taken[kind], name
        if name not in taken:
            taken[name] = 1
            return name
        while unique in taken:
            taken[name] += 1
            unique = f"{name}_{taken[name]}"
        taken[unique] = 1
        self.report.warn("Ogre needs names to differ, so these were numbered", f"{kind} {unique}")
        return unique

    def _write_node(self, place: int) -> None:
        node = self.scene.nodes[place]
        self._holders.append(node)
        with self.xml.element("node", name=self._make_unique("node", node.name) if node.name else None):
            self.xml.line(_transform_lines(self.xml.depth) % tuple(self._transforms[place]))
            if node.user_data or node.colliders:
                self._write_user_data(node.user_data | to_user_data(node.colliders))
            if node.clips:
                with self.xml.element("animations"):
                    for clip in node.clips:
                        self._write_clip(clip)
            for inner in self._children.get(place, ()):
                self._write_node(inner)
            for entity in node.entities:
                self._write_entity(entity, node)
            for light in node.lights:
                self._write_light(light, node)
            for camera in node.cameras:
                self._write_camera(camera, node)

    def _write_entity(self, entity: Entity, node: Node) -> None:
        self._holders.append(entity)
        attributes = {
            "name": self._make_unique("entity", entity.name or node.name or entity.mesh),
            "meshFile": entity.mesh,
            "material": entity.material or None,
            "visible": None if entity.visible else False,
            "castShadows": None if entity.casts_shadows else False,
            COLLISION_FILE: lone_collision_file(node),
        }
        if not (entity.user_data or entity.materials):
            self.xml.leaf("entity", **attributes)
            return
        with self.xml.element("entity", **attributes):
            self._write_user_data(entity.user_data)
            if entity.materials:
                with self.xml.element("subentities"):
                    for index, material in entity.materials.items():
                        self.xml.leaf("subentity", index=index, materialName=material)

    def _write_light(self, light: Light, node: Node) -> None:
        self._holders.append(light)
        with self.xml.element(
            "light", name=self._make_unique("light", light.name or node.name or "light"), type=light.kind,
            visible=light.visible, castShadows=light.casts_shadows, powerScale=light.intensity / math.pi,
        ):  # fmt: skip
            self._write_colour("colourDiffuse", light.colour)
            self._write_colour("colourSpecular", light.specular or light.colour)
            if light.kind == "spot":
                self.xml.leaf("lightRange", inner=light.cone[0], outer=light.cone[1], falloff=light.falloff)
            if light.kind != "directional":
                constant, linear, quadratic = light.attenuation
                self.xml.leaf(
                    "lightAttenuation", range=light.reach, constant=constant, linear=linear, quadratic=quadratic
                )
            if light.kind == "rect":
                self.xml.leaf("lightSourceSize", width=light.size[0], height=light.size[1])
            self._write_user_data(light.user_data)

    def _write_camera(self, camera: Camera, node: Node) -> None:
        self._holders.append(camera)
        with self.xml.element(
            "camera", name=self._make_unique("camera", camera.name or node.name or "camera"), fov=camera.fov,
            aspectRatio=camera.aspect, projectionType="orthographic" if camera.orthographic else "perspective",
            orthoHeight=camera.height if camera.orthographic else None,
        ):  # fmt: skip
            self.xml.leaf("clipping", near=camera.near, far=camera.far)
            self._write_user_data(camera.user_data)

    def _write_clip(self, clip: NodeClip) -> None:
        self._holders.append(clip)
        track = clip.track
        # A key that carries extras, such as an event, is needed even where the motion does without it.
        times = (read_finite(key, "time") for key in parse_extras(clip).iterchildren("keyframe"))
        present = {round(time, TIME_DIGITS) for time in track.times.tolist()}
        if missing := [time for time in times if time <= clip.length and round(time, TIME_DIGITS) not in present]:
            track = resample(track, np.union1d(track.times, missing))
        with self.xml.element(
            "animation", name=self._make_unique("animation", clip.name), length=float(clip.length), enable=clip.enabled,
            loop=clip.loops, interpolationMode="spline" if clip.spline else "linear",
            rotationInterpolationMode="spherical" if clip.spherical else "linear",
        ):  # fmt: skip
            self.xml.rows(KEYFRAME, track.times, track.translations, track.rotations, track.scales)

    def _write_colour(self, tag: str, colour: Colour | None) -> None:
        if colour is not None:
            self.xml.leaf(tag, **dict(zip("rgb", map(float, colour), strict=False)))

    def _write_user_data(self, data: UserData) -> None:
        # OgreMax's plain text is read as a property of this name.
        text = data.get("userData")
        if isinstance(text, str) and text.strip() and not (NOT_IN_XML.search(text) or UNDECODED.search(text)):
            others = {name: value for name, value in data.items() if name != "userData"}
            self.xml.line(f"<userData>{escape(text, quote=False)}{'' if others else '</userData>'}")
            self._properties(others)
            if others:
                self.xml.line("</userData>")
        elif data:
            with self.xml.element("userData"):
                self._properties(data)

    def _properties(self, data: UserData) -> None:
        for name, value in data.items():
            shown = repr(value) if isinstance(value, float) else value
            self.xml.leaf("property", name=name, type=type(value).__name__, data=shown)
