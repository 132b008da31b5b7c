from dataclasses import replace

import numpy as np
import pytest

from io_ovmesh.geometry.comparison import differences
from io_ovmesh.geometry.keyframes import still_track
from io_ovmesh.model.animation import Clip
from support import samples


def test_the_order_of_vertices_faces_and_corners_does_not_count():
    mesh, chance = samples.skinned(), np.random.default_rng(3)
    submesh, order = mesh.submeshes[0], chance.permutation(16)
    for element in submesh.geometry.elements:
        element.values = element.values[order] + np.float32(1e-7)
    submesh.geometry.weights.vertices = np.argsort(order)[submesh.geometry.weights.vertices]
    submesh.indices = chance.permutation(np.roll(np.argsort(order)[submesh.indices].reshape(-1, 3), 1, axis=1)).ravel()
    assert differences(samples.skinned(), mesh) == []


def nudge(values):
    values[-1] += 1


MESH_CHANGES = {
    "position differs": lambda mesh: nudge(mesh.shared_geometry.positions),
    "uv1 differs": lambda mesh: nudge(mesh.shared_geometry.uvs[1]),
    "colour is only in the first": lambda mesh: mesh.shared_geometry.elements.pop(3),
    "weights differs": lambda mesh: nudge(mesh.shared_geometry.weights.bones),
    "submesh 1: position": lambda mesh: setattr(mesh.submeshes[1], "indices", mesh.submeshes[1].indices[::-1]),
    "18 triangles against 1": lambda mesh: setattr(mesh.submeshes[0], "indices", mesh.submeshes[0].indices[:3]),
    "material: 'A' against 'Z'": lambda mesh: setattr(mesh.submeshes[0], "material", "Z"),
    "LOD 1 value": lambda mesh: setattr(mesh.lods[0], "value", 11),
    "LOD 1: 4 triangles": lambda mesh: mesh.lods[0].indices.__setitem__(0, mesh.submeshes[0].indices),
    "pose 'Wink' differs": lambda mesh: nudge(mesh.poses[1].offsets),
    "'Speak' differs at 1 s": lambda mesh: mesh.clips[0].tracks[0].keys[2].influences.clear(),
    "'Wave' differs": lambda mesh: nudge(mesh.clips[1].tracks[0].keys[1].positions),
}
SKELETON_CHANGES = {
    "bone 1 name": lambda rig: setattr(rig.bones[1], "name", "shin"),
    "'foot' parent": lambda rig: setattr(rig.bones[2], "parent", 0),
    "'hip' position": lambda rig: nudge(rig.bones[0].position),
    "'hip' rotation": lambda rig: nudge(rig.bones[0].rotation),
    "'Hop' is only in the first": lambda rig: rig.clips.pop(),
    "'Bend' moves bones 2": lambda rig: nudge(rig.clips[0].tracks[1].scales),
}


@pytest.mark.parametrize("said", {**MESH_CHANGES, **SKELETON_CHANGES})
def test_each_change_is_named(said):
    make = samples.everything if said in MESH_CHANGES else samples.skeleton
    changed = make()
    (MESH_CHANGES | SKELETON_CHANGES)[said](changed)
    assert said in "\n".join(differences(make(), changed))


def test_a_key_before_the_start_counts_only_by_what_it_makes_of_time_0():
    def moving(times, places):
        track = still_track(0, np.array(times, float))
        track.translations[:, 0] = places
        return replace(samples.skeleton(), clips=[Clip("Walk", 1, [track])])

    early = moving([-1, 1], [-4, 4])
    assert differences(early, moving([0, 1], [0, 4])) == []
    assert differences(early, moving([0, 1], [-4, 4])) == ["clip 'Walk' moves bones 0 differently"]
