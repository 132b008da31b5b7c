"""A game of two meshes, and a user who edits one of them."""

from support.material_nodes import add_node, export, feed, import_mesh, levels_of
from support.materials import contents, defined_in, names_in, png, put, quads

GREEN, RED = png(0, 255, 0), png(255, 0, 0)
SCRIPT, SKIN = "materials/scripts/people.material", "materials/textures/skin.png"
BASE = """abstract material Base
{
\ttechnique
\t{
\t\tpass
\t\t{
\t\t\tdiffuse $tint
\t\t\tcull_hardware none
\t\t\ttexture_unit decal
\t\t\t{
\t\t\t\ttexture white.png
\t\t\t}
\t\t}
\t}
}
"""
PEOPLE = """// Caf\xe9 people
import Base from "base.material"

material Hero : Base // the player
{
\tset $tint "1 1 1"
\ttechnique
\t{
\t\tpass
\t\t{
\t\t\ttexture_unit decal
\t\t\t{
\t\t\t\ttexture skin.png   // painted
\t\t\t}
\t\t}
\t}
}

material   Other:Base { set $tint "0 0 1" }
""".replace("\n", "\r\n").encode("latin-1")


def small_game(root):
    files = {SCRIPT: PEOPLE, "materials/scripts/base.material": BASE, SKIN: GREEN}
    for name, content in (files | {"materials/textures/white.png": png(255, 255, 255)}).items():
        put(root / name, content)
    quads(root / "models/other.mesh", "Other")
    quads(root / "models/hero.mesh", "Hero")
    return root


class Session:
    """Imports the hero, and tells what each export has changed in the game."""

    def __init__(self, game, mesh="models/hero.mesh", **options):
        self.game, self.mesh, self.before = game, game / mesh, contents(game)
        self.obj = import_mesh(self.mesh, **options)
        self.material = self.obj.data.materials[0]

    def image_node(self, stem="skin"):
        return next(n for n in self.material.node_tree.nodes if n.type == "TEX_IMAGE" and stem in n.image.name.lower())

    def paint(self, colour=(1, 0, 0, 1)):
        image = self.image_node().image
        image.pixels[:] = colour * (len(image.pixels) // 4)
        return image

    def tint(self, colour):
        mix = add_node(self.material, "MixRGB", {0: 1, 1: self.image_node().outputs[0], 2: colour})
        mix.blend_type = "MULTIPLY"
        feed(self.material, "Base Color", mix.outputs[0])
        return mix

    def export(self, **options):
        self.report = export(self.obj, self.mesh, **options)
        self.after = contents(self.game)
        return {name for name, data in self.after.items() if data != self.before.get(name) and ".mesh" not in name}

    def look(self, mesh=None):
        return defined_in(self.game)[names_in(mesh or self.mesh)[0]]


def colour_of(path):
    return levels_of(path)[1, 2, :3].tolist()
