"""What an export warns of, and what is only information."""

import json
import math

import io_ovmesh
from io_ovmesh.blender.common.mesh_metadata import MeshMetadata
from support import samples
from support.folders import prop
from support.objects import exported, imported, last_report


def test_the_settings_of_other_add_ons_make_no_warning(tmp_path, capfd):
    prop("Rock")["other_add_on"] = {"size": {"x": 1}}
    exported(tmp_path / "a.scene")
    assert "other_add_on of Rock" in last_report()
    assert "Warning" not in "".join(capfd.readouterr())


def test_an_export_runs_the_rules_of_check(tmp_path):
    obj = prop("Rock")
    obj.data.uv_layers.new().uv[0].vector = math.nan, 0
    report = io_ovmesh.Report()
    mesh = io_ovmesh.from_objects([obj], report=report, tangents="NONE")
    (issue,) = (issue for issue in io_ovmesh.check(mesh) if issue.is_fault)
    assert "NaN" in issue.problem
    assert any(issue.problem in line for line in report.lines())


def test_metadata_of_a_later_release_still_exports(tmp_path):
    data = imported(samples.write_rig(tmp_path)).data
    known = MeshMetadata.of(data)
    data.ovmesh.memory = json.dumps(json.loads(data.ovmesh.memory) | {"from_a_later_release": 1})
    assert MeshMetadata.of(data) == known
    assert exported(tmp_path / "out/leg.mesh").skeleton_link == "leg.skeleton"
