"""The suffixes of each kind of file."""

from pathlib import Path

MESH_SUFFIXES = (".mesh", ".mesh.xml")
SKELETON_SUFFIXES = (".skeleton", ".skeleton.xml")
JSON_SUFFIX = ".material.json"
MATERIAL_SUFFIXES = (".material", JSON_SUFFIX)
DOTSCENE, OVSCENE, OVPREFAB = SCENE_SUFFIXES = (".scene", ".ovscene", ".ovprefab")
OVERLOAD_SUFFIXES = (OVSCENE, OVPREFAB)
COLLISION = ".xml"
"""Which much else ends in too: see `collision_files.is_collision_file`."""
BLENDER_SUFFIXES = (".blend", ".glb", ".gltf", ".fbx", ".obj")
"""What Blender itself reads and writes."""
NEED_BLENDER = BLENDER_SUFFIXES + OVERLOAD_SUFFIXES
SCRIPT_SUFFIXES = (*MATERIAL_SUFFIXES, ".program")
IMAGE_SUFFIXES = (
    *(".png", ".jpg", ".jpeg", ".dds", ".tga", ".bmp", ".tif", ".tiff", ".hdr", ".exr", ".gif", ".psd", ".webp"),
    *(".ktx", ".ktx2", ".pkm", ".pvr", ".astc", ".oitd", ".jp2", ".avif", ".pcx", ".ppm", ".pgm", ".pfm", ".ico"),
    *(".cin", ".dpx", ".rgb", ".sgi"),
)
SHADER_SUFFIXES = (
    *(".glsl", ".glsles", ".hlsl", ".hlsli", ".cg", ".cginc", ".fx", ".fxh", ".metal", ".asm", ".spv", ".shader"),
    *(".vert", ".frag", ".geom", ".comp", ".tesc", ".tese", ".vertex", ".fragment", ".source", ".h", ".inc", ".any"),
    *(".vs", ".ps", ".fs", ".gs", ".vp", ".fp", ".gp", ".vsh", ".psh", ".fsh", ".glslv", ".glslf", ".glslg"),
)
COMPOUND_SUFFIXES = (".mesh.xml", ".skeleton.xml", JSON_SUFFIX)
OVERLOAD_IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".tga", ".hdr")
MODEL_SUFFIXES = (".fbx", ".obj", ".gltf", ".glb")
OVMAT_SUFFIXES = (".ovmat",)
SOUND_SUFFIXES = (".wav", ".mp3", ".ogg")
LUA_SUFFIXES = (".lua", ".ovscript")
IMPORTED_SUFFIXES = (*SCRIPT_SUFFIXES, ".os", ".compositor", ".inc", ".import", ".template")
"""What a script may import."""
NOT_LOADED_BY_OGRE = (".webp", ".tif", ".tiff", ".exr", ".jp2", ".avif", ".cin", ".dpx", ".rgb", ".sgi")
TEXT_SUFFIXES = (".material", ".program", ".json", ".xml", *SCENE_SUFFIXES, ".ovmat", ".meta")


def suffix_of(path: Path) -> str:
    """Returns the suffix in lower case, with `.mesh.xml` and its like counted as one."""
    name = path.name.lower()
    # Not `Path.suffix`, to which a file named just `.scene` has none.
    simple = name[name.rfind(".") :] if "." in name else ""
    return next((suffix for suffix in COMPOUND_SUFFIXES if name.endswith(suffix)), simple)


def stem_of(path: Path) -> str:
    return path.name[: len(path.name) - len(suffix_of(path))]
