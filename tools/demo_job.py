"""The README's first command: a generated model goes through Blender to `.mesh` and back."""

import sys
from pathlib import Path
from typing import Any

import bpy

import io_ovmesh
from io_ovmesh.blender import registration
from io_ovmesh.geometry.comparison import differences


def main() -> None:
    folder = Path(sys.argv[sys.argv.index("--") + 1]).resolve()
    operators: Any = bpy.ops
    registration.register()
    operators.wm.read_homefile(use_empty=True, use_factory_startup=True)
    operators.mesh.primitive_monkey_add()
    operators.object.shade_smooth()
    monkey: Any = bpy.context.object
    monkey.modifiers.new("Subdivision", "SUBSURF")
    monkey.data.materials.append(bpy.data.materials.new("Fur"))
    operators.export_scene.ogre(filepath=str(folder / "monkey.mesh"))

    operators.wm.read_homefile(use_empty=True, use_factory_startup=True)
    operators.import_scene.ogre(filepath=str(folder / "monkey.mesh"))
    operators.export_scene.ogre(filepath=str(folder / "monkey.mesh.xml"))
    operators.wm.save_as_mainfile(filepath=str(folder / "monkey.blend"))

    first, second = (io_ovmesh.read(folder / name) for name in ("monkey.mesh", "monkey.mesh.xml"))
    if found := differences(first, second):
        sys.exit("The mesh changed on its way back:\n" + "\n".join(found))
    print(f"\n{first} went to .mesh and back unchanged. The files:")
    print(*(f"  {path}" for path in sorted(folder.glob("monkey.*"))), sep="\n")


main()
