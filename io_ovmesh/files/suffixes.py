"""The suffixes of each kind of file."""

from pathlib import Path

MESH_SUFFIXES = (".mesh", ".mesh.xml")
SKELETON_SUFFIXES = (".skeleton", ".skeleton.xml")
JSON_SUFFIX = ".material.json"
MATERIAL_SUFFIXES = (".material", JSON_SUFFIX)
SCENE_SUFFIXES = (".scene", ".ovscene", ".ovprefab")
COMPOUND_SUFFIXES = (".mesh.xml", ".skeleton.xml", JSON_SUFFIX)


def suffix_of(path: Path) -> str:
    """In lower case, with `.mesh.xml` and its like counted as one."""
    name = path.name.lower()
    return next((suffix for suffix in COMPOUND_SUFFIXES if name.endswith(suffix)), path.suffix.lower())


def stem_of(path: Path) -> str:
    return path.name[: len(path.name) - len(suffix_of(path))]
