"""Writes DotScene files as Ogre's own plug-in reads them."""

import io
import math
import re
from collections import defaultdict
from typing import BinaryIO

from lxml import etree

from ...model.errors import OvmeshError
from ...model.report import Report
from ...model.scene import Camera, Colour, Entity, Light, Node, NodeClip, Scene, UserData
from ..xml_input import parse_xml
from ..xml_output import XmlWriter, row_template
from .dotscene_reader import DEEPEST_NESTING, ENTITY_ATTRIBUTES

TRANSFORM = (
    row_template("position", "xyz") + row_template("rotation", ["qw", "qx", "qy", "qz"]) + row_template("scale", "xyz")
)
KEYFRAME = f'<keyframe time="%.9g">{TRANSFORM}</keyframe>'
ATTRIBUTE_NAME = re.compile(r"[^\W\d][\w.-]*")


class DotSceneWriter:
    def __init__(self, file: BinaryIO, scene: Scene, report: Report) -> None:
        self.xml, self.scene, self.report = XmlWriter(file), scene, report
        self._children = scene.children()
        self._taken: dict[str, dict[str, int]] = defaultdict(dict)

    def write(self) -> None:
        scene, xml = self.scene, self.xml
        if len(scene.generations()) > DEEPEST_NESTING:
            raise OvmeshError(f"nodes are nested more than {DEEPEST_NESTING} deep")
        extras = _parsed(scene.extras)
        with xml.element("scene", formatVersion="1.1"):
            with xml.element("nodes"):
                for place in self._children.get(None, ()):
                    self._node(place)
            with xml.element("environment"):
                self._verbatim([inner for extra in extras if extra.tag == "environment" for inner in extra])
                self._colour("colourAmbient", scene.ambient)
                self._colour("colourBackground", scene.background)
            self._verbatim([extra for extra in extras if extra.tag != "environment"])
            self._user_data(scene.user_data)

    def _unique(self, kind: str, name: str) -> str:
        """Ogre stops at the second node, entity, light, camera or animation of one name."""
        taken, unique = self._taken[kind], name
        while unique in taken:
            taken[name] += 1
            unique = f"{name}_{taken[name]}"
        taken[unique] = 1
        self.report.warn("Ogre needs names to differ, so these were numbered", f"{kind} {unique}", unique != name)
        return unique

    def _node(self, place: int) -> None:
        node = self.scene.nodes[place]
        with self.xml.element("node", name=self._unique("node", node.name) if node.name else None):
            for line in (
                (TRANSFORM % (*node.position + 0.0, *node.rotation + 0.0, *node.scale))
                .replace("><", ">\n<")
                .split("\n")
            ):
                self.xml.line(line)
            self._user_data(node.user_data)
            if node.clips:
                with self.xml.element("animations"):
                    for clip in node.clips:
                        self._clip(clip)
            for inner in self._children.get(place, ()):
                self._node(inner)
            for entity in node.entities:
                self._entity(entity, node)
            for light in node.lights:
                self._light(light, node)
            for camera in node.cameras:
                self._camera(camera, node)
            self._verbatim(_parsed(node.extras))

    def _entity(self, entity: Entity, node: Node) -> None:
        attributes = {
            "name": self._unique("entity", entity.name or node.name or entity.mesh),
            "meshFile": entity.mesh,
            "material": entity.material or None,
            "visible": None if entity.visible else False,
            "castShadows": None if entity.casts_shadows else False,
        } | {k: v for k, v in entity.attributes.items() if ATTRIBUTE_NAME.fullmatch(k) and k not in ENTITY_ATTRIBUTES}
        if not (entity.user_data or entity.materials):
            self.xml.leaf("entity", **attributes)
            return
        with self.xml.element("entity", **attributes):
            self._user_data(entity.user_data)
            if entity.materials:
                with self.xml.element("subentities"):
                    for index, material in entity.materials.items():
                        self.xml.leaf("subentity", index=index, materialName=material)

    def _light(self, light: Light, node: Node) -> None:
        with self.xml.element(
            "light", name=self._unique("light", light.name or node.name or "light"), type=light.kind,
            visible=light.visible, castShadows=light.casts_shadows, powerScale=light.intensity / math.pi,
        ):  # fmt: skip
            self._colour("colourDiffuse", light.colour)
            self._colour("colourSpecular", light.specular or light.colour)
            if light.kind == "spot":
                self.xml.leaf("lightRange", inner=light.cone[0], outer=light.cone[1], falloff=light.falloff)
            if light.kind != "directional":
                constant, linear, quadratic = light.attenuation
                self.xml.leaf(
                    "lightAttenuation", range=light.reach, constant=constant, linear=linear, quadratic=quadratic
                )
            if light.kind == "rect":
                self.xml.leaf("lightSourceSize", width=light.size[0], height=light.size[1])
            self._user_data(light.user_data)

    def _camera(self, camera: Camera, node: Node) -> None:
        with self.xml.element(
            "camera", name=self._unique("camera", camera.name or node.name or "camera"), fov=camera.fov,
            aspectRatio=camera.aspect, projectionType="orthographic" if camera.orthographic else "perspective",
            orthoHeight=camera.height if camera.orthographic else None,
        ):  # fmt: skip
            self.xml.leaf("clipping", near=camera.near, far=camera.far)
            self._user_data(camera.user_data)

    def _clip(self, clip: NodeClip) -> None:
        track = clip.track
        with self.xml.element(
            "animation", name=self._unique("animation", clip.name), length=float(clip.length), enable=clip.enabled,
            loop=clip.loops, interpolationMode="spline" if clip.spline else "linear",
            rotationInterpolationMode="spherical" if clip.spherical else "linear",
        ):  # fmt: skip
            self.xml.rows(KEYFRAME, track.times, track.translations, track.rotations, track.scales)

    def _colour(self, tag: str, colour: Colour | None) -> None:
        if colour is not None:
            self.xml.leaf(tag, **dict(zip("rgb", map(float, colour), strict=False)))

    def _user_data(self, data: UserData) -> None:
        if data:
            with self.xml.element("userData"):
                for name, value in data.items():
                    shown = repr(value) if isinstance(value, float) else value
                    self.xml.leaf("property", name=name, type=type(value).__name__, data=shown)

    def _verbatim(self, elements: list[etree._Element]) -> None:
        for element in elements:
            self.xml.line(etree.tostring(element, encoding="unicode", with_tail=False))


def _parsed(extras: list[str]) -> list[etree._Element]:
    """Parsing them again keeps text that was edited in a `.blend` file from breaking ours."""
    return list(parse_xml(io.BytesIO(f"<kept>{''.join(extras)}</kept>".encode()), ("kept",))) if extras else []
