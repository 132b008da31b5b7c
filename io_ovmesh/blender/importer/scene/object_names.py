"""Names the objects of a scene, in time that grows with their number and not with its square.

Blender keeps its objects in one list by name, and looks for the place of each new name from the end of that list. So
objects wait under numbers that sort first and ascend, and get their names at the end, in order. A build such as
Debian's also looks for each renamed object from the start, so it is best to make them in that order too.
"""

from collections.abc import Iterable, Sequence
from itertools import count, islice

import bpy

from ...common.names import LONGEST_NAME_BYTES, NUMBER_AT_END, blender_name, store_name


def number_repeats(names: Sequence[str], taken: Iterable[str]) -> list[str]:
    """Returns the names, with a number as Blender gives it on those that are taken or have come before."""
    used, result = set(taken), list(names)
    repeats: dict[str, list[int]] = {}
    for place, name in enumerate(names):
        if name in used:
            repeats.setdefault(NUMBER_AT_END.sub("", name), []).append(place)
        used.add(name)
    for stem, places in repeats.items():
        suffixes = (f".{number:03}" for number in count(1))
        numbered = (blender_name(stem, LONGEST_NAME_BYTES - len(suffix)) + suffix for suffix in suffixes)
        free = sorted(islice((name for name in numbered if name not in used), len(places)))
        used.update(free)
        for place, name in zip(places, free, strict=True):
            result[place] = name
    return result


def sort_key(name: str) -> bytes:
    """Orders names as Blender does."""
    return blender_name(name).encode().lower()


class ObjectNames:
    def __init__(self) -> None:
        self.wanted: dict[bpy.types.Object, str] = {}
        self._in_file: dict[bpy.types.Object, str] = {}
        self._numbers = count()

    def placeholder(self) -> str:
        """Returns the name under which to make the next object."""
        return f"\x01{next(self._numbers):09}"

    def set_aside(self, obj: bpy.types.Object) -> None:
        """Takes an object's name off it until `apply`."""
        self.wanted[obj], obj.name = obj.name, self.placeholder()

    def copy(self, original: bpy.types.Object) -> bpy.types.Object:
        """Copies an object that waits for its name. That is fastest from the latest one."""
        copy = original.copy()
        self.wanted[copy] = self.wanted[original]
        if copy.name.endswith(".999"):  # `.1000` would sort before it.
            copy.name = self.placeholder()
        return copy

    def give(self, obj: bpy.types.Object, name: str) -> None:
        """Has an object named after a node or entity of the file, and remember that name."""
        self.wanted[obj], self._in_file[obj] = blender_name(name or "Node"), name

    def apply(self) -> None:
        objects = sorted(self.wanted, key=lambda obj: obj not in self._in_file)
        taken = (obj.name for obj in bpy.data.objects if not obj.library)
        names = number_repeats([self.wanted[obj] for obj in objects], taken)
        for name, obj in sorted(zip(names, objects, strict=True), key=lambda pair: sort_key(pair[0])):
            obj.name = name
            if obj in self._in_file:
                store_name(obj, self._in_file[obj] or name)
