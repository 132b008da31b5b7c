"""Random imports, edits and exports from two `.blend` files into a folder that also holds a game's own files."""

import random

import bpy
import pytest

from io_ovmesh.blender.cli.command import run_command
from support import objects
from support.folders import BLUE, GREEN, RED, new_file, open_file, prop, rigged, save_as, shown
from support.material_nodes import feed, load
from support.materials import backups, contents, defined_in, png, put, quads, script
from support.objects import imported, select

STEPS = 30
NAMES = ("Rock", "Hero", "Crate")


class Team:
    """Two artists, who use the same few names."""

    def __init__(self, folder, seed):
        self.art, self.game, self.random = folder / "art", folder / "game", random.Random(seed)
        self.owners = {}
        """Who last wrote each file of the game."""
        self.art.mkdir()
        quads(self.game / "Crate.mesh", "Material")
        put(self.game / "stock.material", script("Material", unit="texture skin.png"))
        put(self.game / "skin.png", png(200))
        for artist in "ab":
            self.artist = artist
            new_file()
            self.model()
            save_as(self.art / f"{self.artist}.blend")

    def meshes(self):
        return sorted((obj for obj in bpy.data.objects if obj.type == "MESH"), key=lambda obj: obj.name)

    def switch(self):
        save_as(self.art / f"{self.artist}.blend")
        self.artist = "ab".replace(self.artist, "")
        open_file(self.art / f"{self.artist}.blend")

    def model(self):
        name = self.random.choice(NAMES)
        if old := bpy.data.objects.get(name):
            bpy.data.batch_remove([old, *filter(None, [old.parent])])
        obj = prop(
            name, self.random.randint(3, 6), self.random.choice([RED, GREEN]), self.random.choice(["Material", "Wood"])
        )
        if self.random.random() < 0.5:
            rigged(obj, self.random.randint(1, 4), self.random.randint(1, 2))

    def load(self):
        select()
        imported(self.random.choice(sorted(self.game.glob("*.mesh"))))

    def edit(self):
        obj, kind = self.random.choice(self.meshes()), self.random.randrange(4)
        if kind == 0:
            obj.modifiers.new("Solid", "SOLIDIFY").thickness = 0.01 * len(obj.modifiers)
        elif kind == 1 and obj.parent:
            with objects.editing(obj.parent) as bones:
                bones[-1].head.z -= 0.25
        elif kind == 2:
            level = self.random.randrange(3)
            feed(obj.active_material, "Base Color", load(put(self.art / f"{level}/skin.png", png(level))))
        else:
            shader = obj.active_material.node_tree.nodes["Principled BSDF"]
            for link in shader.inputs["Base Color"].links:
                obj.active_material.node_tree.links.remove(link)
            feed(obj.active_material, "Base Color", (*self.random.choice([RED, GREEN, BLUE]), 1))

    def edit_by_hand(self):
        path = self.random.choice(sorted(self.game.glob("*.material")))
        put(path, path.read_text() + "// by hand\n")
        self.owners.pop(path.name, None)

    def export(self):
        obj, kind = self.random.choice(self.meshes()), self.random.choice(["mesh", "mesh", "split", "scene"])
        name = {
            "mesh": f"{self.random.choice(NAMES)}.mesh",
            "split": "x.mesh",
            "scene": f"{self.random.choice('ab')}.scene",
        }[kind]
        options = {"split": "OBJECT"} if kind == "split" else {}
        files, looks = contents(self.game), {path.name: shown(path) for path in self.exports()}
        times = self.times()
        updated = self.updated_by(kind, name, obj)
        select(obj)
        bpy.ops.export_scene.ogre(filepath=str(self.game / name), **options)
        now, kept = contents(self.game), backups(self.game)
        for file, content in files.items():
            if self.owners.get(file) != self.artist and now[file] != content:
                assert content in kept, f"{file} was lost"
        for file, look in looks.items():
            if self.owners.get(file) != self.artist and file not in updated and not self.uses(file, updated, times):
                assert shown(self.game / file) == look, f"{file} looks otherwise after the export of {name}"
        if kind != "split":
            alone = self.art / "alone" / str(self.random.random()) / name
            bpy.ops.export_scene.ogre(filepath=str(alone))
            assert shown(self.game / name) == shown(alone)
        self.owners |= {file: self.artist for file, _ in self.times().items() - times.items()}

    def times(self):
        return {path.name: path.stat().st_mtime_ns for path in self.game.glob("[!.]*")}

    def exports(self):
        return [*self.game.glob("*.mesh"), *self.game.glob("*.scene")]

    def updated_by(self, kind, name, obj):
        """The files that the artist asks to replace."""
        if kind == "scene" and (self.game / name).exists():
            others = {mesh for scene in self.game.glob("*.scene") if scene.name != name for mesh in meshes_of(scene)}
            return {name, *(meshes_of(self.game / name) - others)}
        return {name, *([obj.data.ovmesh.file_name] if kind == "split" else [])}

    def uses(self, file, updated, times):
        """Whether it is a scene that shows a mesh which its owner, or someone who named it, has replaced."""
        changed = {name for name, _ in self.times().items() - times.items()}
        return (
            file.endswith(".scene")
            and not any(name.endswith(".scene") for name in updated)
            and meshes_of(self.game / file) & changed
        )


def meshes_of(scene):
    return {entity.mesh for entity in objects.read(scene).entities()}


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6))
def test_nothing_is_lost_no_name_is_defined_twice_and_every_link_holds(tmp_path, seed):
    team = Team(tmp_path, seed)
    steps = {team.export: 6, team.edit: 3, team.switch: 3, team.model: 2, team.load: 1, team.edit_by_hand: 0.5}
    for step in team.random.choices(list(steps), list(steps.values()), k=STEPS):
        step()
        assert defined_in(team.game)
        assert all(shown(path) for path in team.exports())
    assert run_command(["check", str(team.game)]) == 0
