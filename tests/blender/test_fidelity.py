import fidelity
import pytest

from io_ovmesh.geometry.comparison import differences
from support.samples import read


@pytest.mark.slow
def test_real_meshes_come_back_the_same_and_play_as_in_ogre(corpus, judge, tmp_path):
    verdicts = fidelity.measure(corpus, judge, tmp_path)
    assert (verdicts.differing, len(verdicts.outputs) > 180) == ({}, True)
    assert (max(verdicts.gaps.values()) < fidelity.RIG_TOLERANCE, len(verdicts.gaps) >= 50) == (True, True)
    # The judge compares neither names, bind poses nor the triangles of levels of detail.
    for source, output in verdicts.outputs.items():
        first, second = read(source), read(output)
        # Import binds the chicken's unweighted vertices to the bone that Ogre has them follow.
        assert [
            line for line in differences(first, second) if not (source.stem == "Chicken" and "weights" in line)
        ] == []
        if first.skeleton_link:
            assert differences(*(read(path.with_name(first.skeleton_link)) for path in (source, output))) == []
