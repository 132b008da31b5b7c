"""Writes mesh XML that the converters of Ogre 1.12 and 14 accept."""

from ....model.animation import BaseKey, MorphKey, MorphTrack, Pose, VertexClip
from ....model.mesh import Mesh, Operation, Submesh
from ....model.vertices import COLOUR_SEMANTICS, Array, Element, Geometry, Semantic, widened
from ...common.xml_output import FLOAT, XmlWriter, row_template
from ..binary.chunks import is_wide
from ..element_limits import GapFiller
from .lists import GAP_FLAG, TAGS

INDEX_NAMES = ["v1", "v2", "v3"]


def write_mesh_xml(xml: XmlWriter, mesh: Mesh) -> None:
    with xml.element("mesh"):
        if mesh.shared_geometry is not None:
            _write_geometry(xml, "sharedgeometry", mesh.shared_geometry)
        with xml.element("submeshes"):
            for submesh in mesh.submeshes:
                _write_submesh(xml, submesh)
        if mesh.skeleton_link:
            xml.leaf("skeletonlink", name=mesh.skeleton_link)
        _write_weights(xml, mesh.shared_geometry)
        if mesh.lods:
            _write_lods(xml, mesh)
        named = [(n, submesh.name) for n, submesh in enumerate(mesh.submeshes) if submesh.name]
        for number, name in xml.each_in("submeshnames", named):
            xml.leaf("submeshname", name=name, index=number)
        for pose in xml.each_in("poses", mesh.poses):
            _write_pose(xml, pose)
        for clip in xml.each_in("animations", mesh.clips):
            _write_clip(xml, clip)
        _write_extremes(xml, mesh)


def _write_submesh(xml: XmlWriter, submesh: Submesh) -> None:
    with xml.element(
        "submesh",
        material=submesh.material,
        usesharedvertices=submesh.geometry is None,
        use32bitindexes=is_wide(submesh.indices),
        operationtype=submesh.operation.name.lower(),
    ):
        for alias, texture in xml.each_in("textures", submesh.texture_aliases):
            xml.leaf("texture", alias=alias, name=texture)
        if len(submesh.indices):
            _write_faces(xml, "faces", "count", submesh.indices, submesh.operation)
        if submesh.geometry is not None:
            _write_geometry(xml, "geometry", submesh.geometry)
        _write_weights(xml, submesh.geometry)


def _write_faces(
    xml: XmlWriter, tag: str, count_name: str, indices: Array, operation: Operation, **attributes: int
) -> None:
    corners = min(operation.corners, len(indices) or 1)
    whole_faces = len(indices) // corners if operation.name.endswith("_LIST") else min(len(indices), 1)
    faces = indices[: whole_faces * corners].reshape(-1, corners)
    added = indices[:0] if operation.name.endswith("_LIST") else indices[corners:]
    with xml.element(tag, **attributes, **{count_name: len(faces) + len(added)}):
        xml.rows(row_template("face", INDEX_NAMES[:corners], "%d"), faces)
        xml.rows(row_template("face", INDEX_NAMES[:1], "%d"), added)


def _write_geometry(xml: XmlWriter, tag: str, geometry: Geometry) -> None:
    with xml.element(tag, vertexcount=len(geometry)):
        for elements in geometry.buffers().values():
            _write_buffer(xml, elements)


def _write_buffer(xml: XmlWriter, elements: list[Element]) -> None:
    flags: dict[str, object] = {}
    template, tables = "", []
    uv_count = 0
    for element in sorted(elements, key=lambda element: (list(TAGS).index(element.semantic), element.index)):
        flag, child = TAGS[element.semantic]
        values = element.values
        flags[flag] = True
        if element.semantic in COLOUR_SEMANTICS:
            values = widened(widened(values, 3) if values.shape[1] < 3 else values, 4, 1)
            template += f'<{child} value="{" ".join([FLOAT] * 4)}"/>'
        elif element.semantic is Semantic.UV:
            flags[f"texture_coord_dimensions_{uv_count}"] = values.shape[1]
            flags[GAP_FLAG.format(uv_count)] = isinstance(element, GapFiller) or None
            flags[flag] = uv_count = uv_count + 1
            template += row_template(child, "uvwx"[: values.shape[1]])
        elif element.semantic is Semantic.TANGENT and values.shape[1] == 4:
            flags["tangent_dimensions"] = 4
            template += row_template(child, "xyzw")
        else:
            values = widened(values, 3)
            template += row_template(child, "xyz")
        tables.append(values)
    with xml.element("vertexbuffer", **flags):
        xml.rows(f"<vertex>{template}</vertex>", *tables)


def _write_weights(xml: XmlWriter, geometry: Geometry | None) -> None:
    if geometry is not None and len(weights := geometry.weights):
        with xml.element("boneassignments"):
            template = f'<vertexboneassignment vertexindex="%d" boneindex="%d" weight="{FLOAT}"/>'
            xml.rows(template, weights.vertices, weights.bones, weights.values)


def _write_lods(xml: XmlWriter, mesh: Mesh) -> None:
    manual = any(lod.mesh_name is not None for lod in mesh.lods)
    with xml.element("levelofdetail", strategy=mesh.lod_strategy, numlevels=len(mesh.lods) + 1, manual=manual):
        for lod in mesh.lods:
            if lod.mesh_name is not None:
                xml.leaf("lodmanual", value=lod.value, meshname=lod.mesh_name)
                continue
            with xml.element("lodgenerated", value=lod.value):
                for number, indices in enumerate(lod.indices):
                    operation = mesh.submeshes[number].operation
                    _write_faces(xml, "lodfacelist", "numfaces", indices, operation, submeshindex=number)


def _target(target: int | None) -> dict[str, object]:
    return {"target": "mesh" if target is None else "submesh", "index": target}


def _write_pose(xml: XmlWriter, pose: Pose) -> None:
    tables = [pose.offsets] if pose.normals is None else [pose.offsets, pose.normals]
    template = row_template("poseoffset", ["index", "x", "y", "z", "nx", "ny", "nz"][: 1 + 3 * len(tables)])
    with xml.element("pose", **_target(pose.target), name=pose.name):
        xml.rows(template.replace(FLOAT, "%d", 1), pose.vertices, *tables)


def write_base_key(xml: XmlWriter, base_key: BaseKey | None) -> None:
    if base_key:
        xml.leaf("baseinfo", baseanimationname=base_key.clip, basekeyframetime=base_key.time)


def _write_clip(xml: XmlWriter, clip: VertexClip) -> None:
    with xml.element("animation", name=clip.name, length=clip.length):
        write_base_key(xml, clip.base_key)
        with xml.element("tracks"):
            for track in clip.tracks:
                kind = "morph" if isinstance(track, MorphTrack) else "pose"
                with xml.element("track", **_target(track.target), type=kind), xml.element("keyframes"):
                    for key in track.keys:
                        with xml.element("keyframe", time=key.time):
                            if isinstance(key, MorphKey):
                                _write_morph(xml, key)
                            else:
                                for pose, influence in key.influences:
                                    xml.leaf("poseref", poseindex=pose, influence=influence)


def _write_morph(xml: XmlWriter, key: MorphKey) -> None:
    if key.normals is None:
        xml.rows(row_template("position", "xyz"), key.positions)
    else:
        xml.rows(row_template("position", "xyz") + row_template("normal", "xyz"), key.positions, key.normals)


def _write_extremes(xml: XmlWriter, mesh: Mesh) -> None:
    found = [(n, s.extremes) for n, s in enumerate(mesh.submeshes) if s.extremes is not None and len(s.extremes)]
    for number, points in xml.each_in("extremes", found):
        with xml.element("submesh_extremes", index=number):
            xml.rows(row_template("position", "xyz"), points)
