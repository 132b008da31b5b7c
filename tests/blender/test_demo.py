"""The README's demo shows the same picture on both sides."""

import pytest
from demo_job import export_and_draw

pytestmark = pytest.mark.slow


def test_ogre_plays_the_demo_as_blender_shows_it(tmp_path, judge):
    comparison = export_and_draw(tmp_path, judge, 96)
    assert comparison.log == ""
    assert comparison.difference < 2


def test_without_ogre_the_demo_draws_the_files_imported_again(tmp_path):
    assert export_and_draw(tmp_path, None, 96).difference < 1
