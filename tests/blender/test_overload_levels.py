import wave

import bpy
import numpy as np
import pytest
from lxml import etree

import io_ovmesh
from io_ovmesh.blender.common.lights import world_colour
from io_ovmesh.formats.overload.material_file import read_ovmat
from support.overload import (
    SCRIPT,
    Editor,
    asset,
    by_name,
    data_of,
    export,
    hum,
    level_in,
    load,
    material,
    probe,
    reported,
    speaker,
    values_in,
)
from support.scenes import add, wedge


def fields_of(path, name, kind):
    return {one.tag: [float(part.text) for part in one] or one.text for one in data_of(Editor(path)[name], kind)}


def scripts_of(path, name):
    return [script.text for script in Editor(path)[name].iterfind("behaviours/behaviour/type")]


def reopen(path):
    bpy.ops.wm.read_homefile(use_empty=True)
    return load(path)


def test_a_speaker_is_an_audio_source_that_the_camera_hears(tmp_path):
    radio = speaker("Radio", hum(tmp_path / "hum.wav"))
    radio.data.volume, radio.data.pitch, radio.data.distance_reference, radio.ovmesh.actor.loops = 0.5, 2, 3, True
    bpy.context.scene.camera = add("Eye", bpy.data.cameras.new("Eye"))
    scene = export(path := level_in(tmp_path))
    assert not reported("counterpart")
    assert fields_of(path, "Radio", "CAudioSource") == {
        "autoplay": "true", "spatial": "true", "volume": "0.5", "pan": "0", "looped": "true", "pitch": "2",
        "attenuation_threshold": "3", "audio_clip": "level/Sounds/hum.wav",
    }  # fmt: skip
    assert asset(scene, "level/Sounds/hum.wav").read_bytes() == (tmp_path / "hum.wav").read_bytes()
    export(path)
    assert data_of(Editor(path)["Eye"], "CAudioListener") is not None
    written, radio = values_in(path), reopen(path)["Radio"]
    assert (radio.data.volume, radio.data.pitch, radio.data.distance_reference) == (0.5, 2, 3)
    assert (radio.ovmesh.actor.loops, radio.data.muted, radio.data.sound.name) == (True, False, "hum.wav")
    export(path)
    assert values_in(path) == pytest.approx(written, abs=1e-6)


def test_packed_unreadable_and_missing_sounds(tmp_path):
    speaker("Packed", hum(tmp_path / "packed.wav")).data.sound.pack()
    speaker("Lost", hum(tmp_path / "lost.wav"))
    (tmp_path / "noise.xyz").write_bytes(b"no sound")
    speaker("Noise", tmp_path / "noise.xyz")
    content = (tmp_path / "packed.wav").read_bytes()
    for name in ("packed.wav", "lost.wav"):
        (tmp_path / name).unlink()
    speaker("Inside", hum((path := level_in(tmp_path)).with_name("own.wav")))
    scene = export(path)
    clips = {obj.name: fields_of(path, obj.name, "CAudioSource")["audio_clip"] for obj in bpy.data.objects}
    assert (clips["Lost"], clips["Noise"], clips["Inside"]) == ("?", "?", "own.wav")
    assert "lost.wav" in reported("Sounds were not found")
    assert asset(scene, clips["Packed"]).read_bytes() == content


def test_a_sound_of_another_format_becomes_a_wave_of_the_same_length(tmp_path):
    aud, flac = pytest.importorskip("aud"), tmp_path / "a.flac"
    aud.Sound(str(hum(tmp_path / "a.wav"))).write(str(flac), container=aud.CONTAINER_FLAC, codec=aud.CODEC_FLAC)
    speaker("Radio", flac)
    scene = export(level_in(tmp_path))
    with wave.open(str(asset(scene, fields_of(scene.path, "Radio", "CAudioSource")["audio_clip"]))) as file:
        samples = np.frombuffer(file.readframes(9999), "<i2")
        assert file.getframerate() == 8000
    assert samples == pytest.approx(np.frombuffer(bytes(range(200)) * 8, "<i2"), abs=1)


@pytest.mark.parametrize("kind", ["SPHERE", "VOLUME"])
def test_a_light_probe_is_a_reflection_probe_of_its_size(tmp_path, kind):
    room = probe("Room", kind, parent=add("House", scale=(2, 2, 2)), scale=(1, 2, 3))
    if kind == "SPHERE":
        room.data.influence_type, room.data.influence_distance = "BOX", 5
    export(path := level_in(tmp_path))
    assert fields_of(path, "Room", "CReflectionProbe") == {
        "influence_policy": "0", "influence_size": [10, 30, 20] if kind == "SPHERE" else [2, 6, 4],
        "box_projection": str(kind == "SPHERE").lower(), "refresh_mode": "1", "capture_speed": "1",
        "capture_position": [0, 0, 0], "brightness": "1", "resolution": "512",
    }  # fmt: skip
    room = reopen(path)["Room"]
    assert (room.type, room.data.influence_distance) == ("LIGHT_PROBE", pytest.approx(5 if kind == "SPHERE" else 1))


@pytest.mark.parametrize("holder", ["Rock", "Lamp"])
def test_an_actor_with_several_components_comes_back_as_one(tmp_path, holder):
    add(holder, wedge() if holder == "Rock" else bpy.data.lights.new("Lamp", "SPOT"), rotation_euler=(1, 2, 3))
    speaker("Radio", hum(tmp_path / "hum.wav"))
    probe("Room", scale=(1, 2, 3))
    export(path := level_in(tmp_path))
    with Editor(path) as editor:
        data_of(editor["Radio"], "CAudioSource").find("volume").text = "5"  # More than Blender's slider holds.
        for name, kind in (("Radio", "CAudioSource"), ("Room", "CReflectionProbe")):
            editor[holder].find("components").append(data_of(editor[name], kind).getparent())
    written, objects = values_in(path), reopen(path)
    assert sorted(child.type for child in objects[holder].children) == ["LIGHT_PROBE", "SPEAKER"]
    objects[f"{holder}_speaker"].hide_set(True)
    export(path)
    assert values_in(path) == pytest.approx(written, abs=1e-5)
    objects[f"{holder}_speaker"].data.pitch = 3
    bpy.data.objects.remove(objects[f"{holder}_probe"])
    export(path)
    assert [fields_of(path, holder, "CAudioSource")[name] for name in ("pitch", "volume")] == ["3", "5"]
    assert data_of(Editor(path)[holder], "CReflectionProbe") is None


def test_tags_and_scripts_merge_with_the_editors(tmp_path):
    path, door = level_in(tmp_path), add("Door", wedge())
    path.with_name("Open.lua").touch()
    bpy.context.view_layer.objects.active, door.ovmesh.actor.tag = door, "exit"
    for name in (str(path.with_name("Open.lua")), "Creak.lua", ""):
        bpy.ops.object.ovmesh_add_script()
        door.ovmesh.actor.scripts[-1].name = name
    export(path)
    assert scripts_of(path, "Door") == ["Open.lua", "Creak.lua"]
    assert "Creak.lua" in reported("not found in the project")
    assert "Open.lua" not in reported("not found in the project")
    with Editor(path) as editor:
        assert editor["Door"].findtext("tag") == "exit"
        editor["Door"].find("tag").text = "trap"
        editor["Door"].find("behaviours").append(etree.fromstring(SCRIPT))
        editor["Door"].find("behaviours/behaviour/data").append(etree.fromstring("<speed>8</speed>"))
    bpy.ops.object.ovmesh_remove_script(index=1)
    export(path)
    assert scripts_of(path, "Door") == ["Open.lua", "Scripts/Spin.lua"]
    assert [speed.text for speed in Editor(path)["Door"].iter("speed")] == ["8", "3"]

    settings = reopen(path)["Door"].ovmesh.actor
    assert (settings.tag, [script.name for script in settings.scripts]) == ("trap", ["Open.lua", "Scripts/Spin.lua"])
    settings.tag = ""
    settings.scripts.remove(0)
    export(path)
    assert (Editor(path)["Door"].findtext("tag"), scripts_of(path, "Door")) == ("", ["Scripts/Spin.lua"])


def test_what_an_earlier_release_imported_keeps_its_components(tmp_path):
    add("Rock", wedge()).ovmesh.actor.tag = "stone"
    bpy.context.view_layer.objects.active = bpy.data.objects["Rock"]
    bpy.ops.rigidbody.object_add()
    bpy.context.object.rigid_body.collision_shape = "BOX"
    export(path := level_in(tmp_path))
    written, rock = values_in(path), reopen(path)["Rock"]
    rock.ovmesh.property_unset("actor")
    bpy.context.view_layer.objects.active = rock
    bpy.ops.rigidbody.object_remove()
    export(path)
    assert values_in(path) == pytest.approx(written, abs=1e-6)


def test_instances_have_their_objects_sounds_and_tags(tmp_path):
    kit = bpy.data.collections.new("Kit")
    for obj in (speaker("Radio", hum(tmp_path / "hum.wav")), add("Coin", wedge(), location=(1, 0, 0))):
        obj.ovmesh.actor.tag = obj.name.lower()
        bpy.context.scene.collection.objects.unlink(obj)
        kit.objects.link(obj)
    add("Shop", instance_type="COLLECTION", instance_collection=kit)
    export(path := level_in(tmp_path))
    assert fields_of(path, "Shop/Radio.1", "CAudioSource")["audio_clip"] == "level/Sounds/hum.wav"
    assert Editor(path)["Shop/Coin.1"].findtext("tag") == "coin"


@pytest.mark.parametrize(
    ("setting", "flags"),
    [("hide_render", "0"), ("visible_camera", "6"), ("visible_shadow", "5"), ("visible_glossy", "3")],
)
def test_visibility_goes_out_and_comes_back(tmp_path, setting, flags):
    rock = add("Rock", wedge())
    export(path := level_in(tmp_path))
    setattr(rock, setting, setting == "hide_render")
    export(path)
    assert Editor(path)["Rock"].findtext(".//visibility_flags") == flags
    rock = reopen(path)["Rock"]
    export(path)
    assert Editor(path)["Rock"].findtext(".//visibility_flags") == flags
    setattr(rock, setting, setting != "hide_render")
    export(path)
    assert Editor(path)["Rock"].findtext(".//visibility_flags") == "7"


def test_a_light_or_collection_that_is_disabled_in_renders_casts_nothing(tmp_path):
    add("Sun", bpy.data.lights.new("Sun", "SUN"), hide_render=True)
    bpy.context.scene.collection.children.link(guides := bpy.data.collections.new("Guides"))
    guides.objects.link(bpy.data.objects.new("Guide", wedge()))
    guides.hide_render = True
    assert not by_name(export(path := level_in(tmp_path)))["Sun"].active
    assert Editor(path)["Guide"].findtext(".//visibility_flags") == "0"


def test_a_script_of_version_1_8_is_found_by_its_name(tmp_path):
    path = level_in(tmp_path)
    (tmp_path / "Game/Scripts").mkdir()
    (tmp_path / "Game/Scripts/Spin.lua").touch()
    add("Fan").ovmesh.actor.scripts.add().name = "Spin"
    export(path)
    assert (scripts_of(path, "Fan"), reported("not found in the project")) == (["Spin"], "")


def test_check_names_missing_sounds_and_scripts(tmp_path):
    speaker("Radio", hum(tmp_path / "hum.wav")).ovmesh.actor.scripts.add().name = "Tune.lua"
    scene = export(level_in(tmp_path))
    asset(scene, "level/Sounds/hum.wav").unlink()
    issues = str(io_ovmesh.check(scene.path))
    assert "the sound 'level/Sounds/hum.wav' is missing" in issues
    assert "the script 'Tune.lua' is missing" in issues


def test_the_sky_lights_the_scene_through_one_global_probe(tmp_path):
    add("Rock", wedge())
    world = bpy.context.scene.world = bpy.data.worlds.new("Day")
    if world.node_tree is None:
        world.use_nodes = True
    gradient = world.node_tree.nodes.new("ShaderNodeTexGradient")
    world.node_tree.links.new(gradient.outputs[0], world.node_tree.nodes["Background"].inputs[0])
    path = level_in(tmp_path)

    def lighting():
        ambient = export(path, max_texture_size=16).ambient
        return any(ambient), data_of(Editor(path)["Sky"], "CReflectionProbe") is not None

    assert lighting() == (False, True)
    room = probe("Room")
    assert lighting() == (True, True)
    room.ovmesh.actor.is_global = True
    assert lighting() == (False, False)
    bpy.data.objects.remove(room)
    assert lighting() == (False, True)
    assert fields_of(path, "Sky", "CReflectionProbe")["capture_position"] == [0, 1000, 0]
    assert (path.parent / "level/Textures/Sky.hdr.meta").read_text() == "VERTICAL_WRAP=1\n"


def test_metal_reflects_a_world_of_one_colour(tmp_path):
    world = bpy.context.scene.world = bpy.data.worlds.new("Day")
    if world.node_tree is None:
        world.use_nodes = True
    world.node_tree.nodes["Background"].inputs[0].default_value = (0.25, 0.5, 2, 1)
    add("Rock", wedge()).select_set(True)
    path = level_in(tmp_path)
    assert "Sky" not in by_name(export(path))
    add("Bell", wedge()).data.materials.append(material("Brass", Metallic=1))
    for scope in ("VISIBLE", "SELECTED"):
        scene = export(path, scope=scope)
        (sky,) = by_name(scene)["Sky"].entities
        assert (any(scene.ambient), Editor(path)["Sky"].findtext(".//visibility_flags")) == (False, "4")
        assert fields_of(path, "Sky", "CReflectionProbe")["influence_policy"] == "1"
        assert read_ovmat(asset(scene, sky.materials[0])).uniforms["u_Diffuse"] == (0.25, 0.5, 2, 1)
    written = path.read_bytes()
    reopen(path)
    assert world_colour(bpy.context.scene.world) == pytest.approx((0.25, 0.5, 2))
    export(path)
    assert path.read_bytes() == written


def test_assimp_is_told_to_keep_the_order_of_blended_triangles(tmp_path):
    add("Rock", wedge())
    add("Pane", wedge()).data.materials.append(material("Glass", Alpha=0.5))
    export(path := level_in(tmp_path))
    kept = [meta.name for meta in path.parent.rglob("*.meta") if "IMPROVE_CACHE_LOCALITY=false" in meta.read_text()]
    assert kept == ["Pane.fbx.meta"]
