"""Skeleton XML, which gives rotations as an angle and an axis."""

import numpy as np

from ....geometry.vectors import lengths
from ....model.animation import BoneTrack, Clip
from ....model.report import Report
from ....model.skeleton import AnimationLink, Bone, Skeleton
from ....model.vertices import Array
from ...common.xml_input import Node, fault, read_float, read_int, read_number, read_text, to_float32
from ...common.xml_output import FLOAT, XmlWriter, row_template
from ..binary.skeleton import in_handle_order
from .mesh_reader import read_base_key, warn_of_unknown_children
from .mesh_writer import write_base_key

SKELETON_CHILDREN = {"bones", "bonehierarchy", "animations", "animationlinks"}
PRECISE = "%.17g"  # Angles and axes need more digits than the float32 quaternions that they give.
HALF_TURN_ROUNDING = 1e-15  # No angle in 64 bits has a cosine of exactly 0.
STILL_HALF_ANGLE = 2e-4  # Below this, a cosine is 1 in float32.


def _transforms(nodes: list[Node], move_tag: str, turn_tag: str) -> tuple[Array, Array, Array]:
    """Translations, rotations and scales."""
    rows = np.tile([0.0, 0, 0, 0, 1, 0, 0, 1, 1, 1], (len(nodes), 1))
    for row, node in zip(rows, nodes, strict=True):
        for child in node:
            if child.tag == move_tag:
                row[:3] = [read_number(child, name, 0) for name in "xyz"]
            elif child.tag == turn_tag:
                axis = child.find("axis")
                if axis is None:
                    raise fault(child, f"<{turn_tag}> lacks its <axis>")
                row[3:7] = [read_number(child, "angle"), *(read_number(axis, name, 0) for name in "xyz")]
            elif child.tag == "scale" and "factor" in child.attrib:
                row[7:] = read_number(child, "factor")
            elif child.tag == "scale":
                row[7:] = [read_number(child, name, 1) for name in "xyz"]
    with np.errstate(all="ignore"):
        # As in Ogre, the axis is taken at the length that it has.
        rotations = np.column_stack([np.cos(rows[:, 3] / 2), np.sin(rows[:, 3:4] / 2) * rows[:, 4:7]])
    rotations[np.abs(rotations[:, 0]) < HALF_TURN_ROUNDING, 0] = 0
    return to_float32(rows[:, :3]), to_float32(rotations), to_float32(rows[:, 7:])


def _angles_and_axes(rotations: Array) -> Array:
    """Rows of angle, x, y, z from which `_transforms` gets the same float32 quaternions."""
    with np.errstate(all="ignore"):
        w, vectors = rotations[:, 0].astype(np.float64), rotations[:, 1:].astype(np.float64)
        half = np.arctan2(lengths(vectors), w)
        # Stored quaternions are not quite of unit length; the axis takes up the difference.
        from_w = np.clip(np.arccos(np.clip(w, -1, 1)), STILL_HALF_ANGLE, np.pi - STILL_HALF_ANGLE)
        half = np.where((np.cos(half).astype(np.float32) == w) | (np.abs(w) > 1), half, from_w)
        axes = np.where(half[:, None] > 0, vectors / np.sin(half)[:, None], (1, 0, 0))
    return np.column_stack([2 * half, axes])


def read_skeleton_xml(root: Node, report: Report) -> Skeleton:
    warn_of_unknown_children(root, SKELETON_CHILDREN, report)
    nodes = root.findall("bones/bone")
    if not nodes and root.find("animationlinks") is None:
        raise fault(root, "<skeleton> has no bones")
    bones: dict[int, Bone] = {}
    for place, (node, *transform) in enumerate(zip(nodes, *_transforms(nodes, "position", "rotation"), strict=True)):
        handle = read_int(node, "id", place)
        if handle in bones:
            raise fault(node, f"two bones have id {handle}")
        bones[handle] = Bone(read_text(node, "name"), None, *transform)
    handles = {bone.name: handle for handle, bone in bones.items()}

    def handle_of(node: Node, name: str) -> int:
        if read_text(node, name) not in handles:
            raise fault(node, f"<{node.tag!s}> names the bone {node.get(name)!r}, which does not exist")
        return handles[read_text(node, name)]

    for node in root.iterfind("bonehierarchy/boneparent"):
        bones[handle_of(node, "bone")].parent = handle_of(node, "parent")
    skeleton = Skeleton(in_handle_order(bones, report), cumulative=root.get("blendmode") == "cumulative")
    for node in root.iterfind("animations/animation"):
        clip = Clip(read_text(node, "name"), read_float(node, "length"), base_key=read_base_key(node))
        for track in node.iterfind("tracks/track"):
            keys = track.findall("keyframes/keyframe")
            times = to_float32(np.array([read_number(key, "time") for key in keys]))
            clip.tracks.append(BoneTrack(handle_of(track, "bone"), times, *_transforms(keys, "translate", "rotate")))
        skeleton.clips.append(clip)
    links = root.iterfind("animationlinks/animationlink")
    skeleton.links = [AnimationLink(read_text(node, "skeletonName"), read_float(node, "scale", 1)) for node in links]
    return skeleton


def _transform_columns(
    move_tag: str, turn_tag: str, translations: Array, rotations: Array, scales: Array
) -> tuple[str, list[Array]]:
    template = row_template(move_tag, "xyz")
    template += f'<{turn_tag} angle="{PRECISE}">{row_template("axis", "xyz", PRECISE)}</{turn_tag}>'
    tables = [translations, _angles_and_axes(rotations)]
    return (template + row_template("scale", "xyz"), [*tables, scales]) if (scales != 1).any() else (template, tables)


def write_skeleton_xml(xml: XmlWriter, skeleton: Skeleton) -> None:
    names = [bone.name for bone in skeleton.bones]
    with xml.element("skeleton", blendmode="cumulative" if skeleton.cumulative else "average"):
        with xml.element("bones"):
            for handle, bone in enumerate(skeleton.bones):
                rows = (np.array([values], np.float32) for values in (bone.position, bone.rotation, bone.scale))
                template, tables = _transform_columns("position", "rotation", *rows)
                with xml.element("bone", id=handle, name=bone.name):
                    xml.rows(template, *tables)
        with xml.element("bonehierarchy"):
            for bone in skeleton.bones:
                if bone.parent is not None:
                    xml.leaf("boneparent", bone=bone.name, parent=names[bone.parent])
        for clip in xml.each_in("animations", skeleton.clips):
            _write_clip(xml, clip, names)
        for link in xml.each_in("animationlinks", skeleton.links):
            xml.leaf("animationlink", skeletonName=link.skeleton, scale=link.scale)


def _write_clip(xml: XmlWriter, clip: Clip, names: list[str]) -> None:
    with xml.element("animation", name=clip.name, length=clip.length):
        write_base_key(xml, clip.base_key)
        with xml.element("tracks"):
            for track in clip.tracks:
                keys = (track.translations, track.rotations.astype(np.float32), track.scales)
                template, tables = _transform_columns("translate", "rotate", *keys)
                with xml.element("track", bone=names[track.bone]), xml.element("keyframes"):
                    xml.rows(f'<keyframe time="{FLOAT}">{template}</keyframe>', track.times, *tables)
