"""Every real mesh, converted to each target, loads and plays in that target's engine."""

import re

import pytest

from io_ovmesh.cli.main import main
from support.corpus import encoding_of, ogre_files
from support.judged_targets import each_target

# What the real files lack themselves, and no conversion can give them.
LACKING = re.compile(
    "Can't assign material|Can't find HLMS datablock"
    r"|The material BaseWhite\w* must use shaders|Couldn't apply datablock"  # Ogre-Next has no such material.
    "|includes vertices without bone assignments"
    r"|Mushroom_bone\.skeleton"
)


def convert(corpus, target, folder):
    """Returns the source of each converted mesh. Each gets a folder, since many have the same name."""
    sources = {}
    for number, path in enumerate([*ogre_files(corpus, ".mesh"), *ogre_files(corpus, ".mesh.xml")]):
        options = ["--to", "mesh", "--target", target, "--name-encoding", encoding_of(path), "--jobs", "1"]
        assert main(["convert", str(path), f"{folder}/{number}/", *options]) == 0, path
        sources[folder / str(number) / path.name.removesuffix(".xml")] = path
    assert len(sources) > 200
    return sources


def faults(engine, meshes):
    complaints = engine.load(list(meshes)).items()
    return {mesh: found for mesh, lines in complaints if (found := [n for n in lines if not LACKING.search(n)])}


def require_none(found, sources):
    if found:
        pytest.fail("\n".join(f"{sources[mesh]}: {' '.join(lines)}" for mesh, lines in found.items()), pytrace=False)


@each_target(but="AS_IMPORTED")
def test_converted_meshes_load(corpus, target, engine, tmp_path):
    sources = convert(corpus, target, tmp_path)
    require_none(faults(engine, sources), sources)


@pytest.mark.parametrize(("engine", "header"), [("ogre-14", b"_v1."), ("ogre-next", b"_v2.")], indirect=["engine"])
def test_without_a_target_meshes_load_wherever_their_sources_do(corpus, engine, header, tmp_path):
    sources = convert(corpus, "AS_IMPORTED", tmp_path)
    meshes = [mesh for mesh in sources if header in mesh.read_bytes()[:40]]
    assert len(meshes) > 20
    found = faults(engine, meshes)
    originals = {mesh: sources[mesh].with_name(mesh.name) for mesh in found}
    faulty = faults(engine, set(originals.values()))
    require_none({mesh: lines for mesh, lines in found.items() if originals[mesh] not in faulty}, sources)
