"""Builds node trees that need baking, and looks up what an exported mesh shows at its surface."""

import bpy
import numpy as np

import io_ovmesh
from io_ovmesh.blender.common.images import decode_texture
from io_ovmesh.blender.exporter.baking.abilities import Sampling
from io_ovmesh.geometry.axes import flip_v
from io_ovmesh.textures.pixels import to_linear_pixels
from support.material_nodes import add_node, feed, new_material
from support.materials import defined_in


def output_of(material, kind, inputs=None, output=0, **settings):
    return add_node(material, kind, inputs, **settings).outputs[output]


def show(material, shader, socket="Surface"):
    material.node_tree.links.new(shader, material.node_tree.get_output_node("ALL").inputs[socket])


def coordinates(material, kind):
    return output_of(material, "TexCoord", output=kind)


def position_material(name="M", role="Base Color"):
    """Its colour is its Generated coordinates: on a mesh from -1 to 1, half the position plus a half."""
    material = new_material(name)
    feed(material, role, coordinates(material, "Generated"))
    return material


def image_of(pixels, name="image", **options):
    """`pixels` are RGB, with the bottom row first."""
    pixels = np.asarray(pixels, np.float32)
    image = bpy.data.images.new(name, pixels.shape[1], pixels.shape[0], **options)
    image.pixels.foreach_set(np.dstack([pixels, np.ones(pixels.shape[:2], np.float32)]).ravel())
    image.pack()
    return image


def ball(material, uvs=True):
    bpy.ops.mesh.primitive_uv_sphere_add(segments=16, ring_count=8, calc_uvs=uvs)
    obj = bpy.context.view_layer.objects.active
    obj.data.shade_smooth()
    obj.data.materials.append(material)
    return obj


def scale_uvs(obj, factor):
    for corner in obj.data.uv_layers[0].uv:
        corner.vector *= factor


class Exported:
    """One submesh and its material, at the centre of each triangle. Vectors are in Blender's axes."""

    def __init__(self, path, submesh=0, level=0):
        mesh = io_ovmesh.read(path)
        part = mesh.submeshes[submesh]
        self.geometry, self.material = mesh.geometry_of(part), defined_in(path.parent)[part.material]
        self.triangles = (mesh.lods[level - 1].indices[submesh] if level else part.indices).reshape(-1, 3)
        self.positions = self.vectors("POSITION")

    def values(self, semantic, index=0):
        element = next(e for e in self.geometry.elements if (e.semantic.name, e.index) == (semantic, index))
        return element.values[self.triangles].mean(axis=1)

    def vectors(self, semantic):
        return self.values(semantic)[:, [0, 2, 1]] * (1, -1, 1)

    def uvs(self, index=0):
        return flip_v(self.values("UV", index))

    def texels(self, role):
        texture = self.material.textures()[role]
        pixels = decode_texture(texture)[::-1]
        u, v = (Sampling.of(texture).apply(self.uvs(texture.uv_set)) % 1 * pixels.shape[1::-1]).astype(int).T
        return pixels[v, u, :3] if texture.channel == "RGB" else pixels[v, u, "RGBA".index(texture.channel)]

    def colours(self):
        return to_linear_pixels(self.texels("base")) * self.material.base_colour

    def mapped_normals(self):
        normals, tangents = (
            vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
            for vectors in map(self.vectors, ("NORMAL", "TANGENT"))
        )
        frame = np.stack([tangents, np.cross(normals, tangents) * self.values("TANGENT")[:, 3:], normals], axis=1)
        return np.einsum("ni,nij->nj", self.texels("normal") * 2 - 1, frame)
