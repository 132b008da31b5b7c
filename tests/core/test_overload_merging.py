import json
from copy import deepcopy

import pytest
from hypothesis import given
from hypothesis import strategies as st

from io_ovmesh import OvmeshError, Report
from io_ovmesh.files.manifest import Source
from io_ovmesh.files.staging import Staging
from io_ovmesh.formats.overload.ini_files import read_ini, stage_ini
from io_ovmesh.formats.overload.ledger import Ledger
from io_ovmesh.formats.overload.merging import NodeOrigin, SceneMerger
from io_ovmesh.formats.overload.scene_records import SceneRecord
from io_ovmesh.formats.overload.three_way import merge_changes
from io_ovmesh.model.scene import Engine, Node, Scene
from support.materials import put

tables = st.dictionaries(st.sampled_from("abcd"), st.integers(0, 2))
# Each node's parent is an earlier one in some order.
trees = st.tuples(st.permutations(range(5)), st.lists(st.integers(0, 5), min_size=5, max_size=5))


@given(tables, tables, tables)
def test_what_blender_changed_wins_and_all_else_stays(base, ours, theirs):
    result = merge_changes(base, ours, theirs)
    for key in "abcd":
        assert result.get(key) == (theirs if base.get(key) == ours.get(key) else ours).get(key)


def parented(scene, tree):
    order, choices = tree
    for rank, place in enumerate(order):
        scene.nodes[place].parent = order[choices[rank]] if choices[rank] < rank else None
    return scene


def exported(tree, theirs, record):
    ours = parented(Scene([Node(name) for name in "abcde"], Engine.OVERLOAD), tree)
    return SceneMerger(theirs, record, Report()).merge(ours, [NodeOrigin(name) for name in "abcde"], lambda _: True)


@given(trees, trees, trees)
def test_parents_set_on_both_sides_never_form_a_cycle(first, in_editor, in_blender):
    record = SceneRecord()
    before = exported(first, Scene(), record)
    after = exported(in_blender, parented(deepcopy(before), in_editor), record)
    assert sum(map(len, after.generations())) == 5
    assert [(node.actor_id, node.guid) for node in after.nodes] == [(node.actor_id, node.guid) for node in before.nodes]


def test_a_meta_file_keeps_its_other_lines(tmp_path):
    (path := tmp_path / "a.fbx.meta").write_bytes(b"# mine\r\nA=1\r\nB=2\r\nA=3\r\n")
    assert read_ini(path) == {"A": "1", "B": "2"}
    with Staging(path, Report()) as staging:
        stage_ini(staging, path, {"A": "9"})
    assert path.read_text() == "# mine\nB=2\nA=9\n"


def first_model(folder, ledger_of_0_1):
    put(folder / "level/ovmesh.json", ledger_of_0_1)
    with Staging(folder / "level.ovscene", Report(), Source(unsaved_id="a", takes_over=True)) as staging:
        return Ledger(staging, folder, {}, Report()).place("Models", "Rock", "Rock", ".fbx")[0]


def test_a_record_does_not_decide_where_files_go(tmp_path):
    entry = {"stem": "../../outside", "suffix": ".fbx", "written": "0", "signature": ""}
    stored = {"Models": {"Rock": entry}, "Materials": {}, "Textures": {}, "scenes": {}}
    assert first_model(tmp_path, json.dumps(stored)).resolve().parent == tmp_path / "level" / "Models"


@pytest.mark.parametrize(
    "scenes", ["[]", '{"a": {"ids": {"b": Infinity}}}', '{"a": {"written": NaN}}', "[" * 9_999], ids=range(4)
)
def test_a_damaged_record_is_refused(tmp_path, scenes):
    with pytest.raises(OvmeshError, match="damaged"):
        first_model(tmp_path, f'{{"Models": {{}}, "Materials": {{}}, "Textures": {{}}, "scenes": {scenes}}}')
