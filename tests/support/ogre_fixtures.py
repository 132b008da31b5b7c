"""Lists the files that Ogre's own tools made from our samples; tools/make_fixtures.py makes them again."""

import json
from pathlib import Path

import numpy as np

from support import samples

FOLDER = Path(__file__).parents[1] / "fixtures" / "ogre"
MODELS = {
    "leg.skeleton": samples.skeleton,
    "leg.mesh": samples.skinned,
    "face.mesh": samples.posed,
    "flag.mesh": samples.morphed,
    "rock.mesh": samples.with_levels,
}
PLAYED = ("leg.mesh", "face.mesh", "flag.mesh")
UPGRADER_VERSIONS = {"1.30": "1.0", "1.40": "1.4", "1.41": "1.7", "1.8": "1.8", "1.100": "1.10"}
# By name: the source, the version and the byte order. The rocks get edge lists.
UPGRADED = {
    f"{stem}-{version}-{order}.mesh": (f"{stem}.mesh", version, order)
    for stem, version, order in [
        ("rock", "1.30", "little"),
        ("rock", "1.40", "big"),
        ("rock", "1.41", "little"),
        ("rock", "1.8", "big"),
        ("rock", "1.100", "little"),
        ("leg", "1.30", "big"),
        ("face", "1.41", "big"),
        ("flag", "1.100", "big"),
    ]
}


def stored_poses(name):
    """Returns what `judge.dump` gave for a mesh, with positions only."""
    with np.load((FOLDER / name).with_suffix(".npz")) as stored:
        return json.loads(stored["meta"].item()), dict(zip(stored["keys"].tolist(), stored["positions"], strict=True))
