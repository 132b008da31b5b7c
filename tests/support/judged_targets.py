"""Which engine judges each target: its own, or else the nearest that runs here."""

import pytest

from io_ovmesh.model.targets import TARGETS

JUDGES = {
    "AS_IMPORTED": "ogre-14",
    "OGRE_14": "ogre-14",
    "OGRE_1_10": "ogre-1.10",
    "OGRE_1_9": "ogre-1.9",
    "OGRE_NEXT": "ogre-next",
    "KENSHI": "ogre-1.10",
    "TORCHLIGHT": "ogre-1.9",
    "TORCHLIGHT_2": "ogre-1.9",
    "RIGS_OF_RODS": "ogre-1.9",
    "BATTLEZONE_98_REDUX": "ogre-1.10",
}


def each_target(but=None):
    """Gives a test `target` and `engine`. A target without a judge is an error."""
    pairs = [(target, JUDGES[target]) for target in TARGETS if target != but]
    return pytest.mark.parametrize(("target", "engine"), pairs, indirect=["engine"])
