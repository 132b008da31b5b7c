"""The arithmetic of lights and skies."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from io_ovmesh.formats.ogre.dotscene.fog import read_fog
from io_ovmesh.formats.ogre.dotscene.lighting import Lighting, Shading, physical_colours
from io_ovmesh.model.scene import Light, Node, Scene
from io_ovmesh.textures import panorama

colours = st.tuples(*[st.floats(0, 3)] * 3)


@given(
    st.sampled_from(Shading), st.sampled_from(["point", "directional", "rect"]), st.floats(-1e4, 1e4), colours, colours,
    st.floats(0.1, 100),
)  # fmt: skip
def test_import_undoes_the_conversion_of_light(shading, kind, intensity, colour, tint, distance):
    light = Light(kind, colour=tint, intensity=intensity, attenuation=(1, 0.1, 0.01), matched_at=distance)
    scene, lighting = Scene([Node("", lights=[light])], ambient=colour, background=colour), Lighting(shading, colour)
    lighting.to_file(scene)
    back = lighting.to_physical(scene.nodes[0].lights[0])
    assert (back.intensity, *back.colour) == pytest.approx((intensity, *tint), abs=1e-6)
    assert np.allclose(physical_colours(scene, shading), colour, atol=1e-6)


@given(st.floats(0.01, 1e4), st.floats(0, 0.9), st.floats(1e-4, 100), st.floats(0.01, 1))
def test_a_fixed_function_light_fades_as_the_inverse_square_looks(intensity, ambient, quadratic, share):
    node = Node("", lights=[Light(intensity=intensity, attenuation=(0, 0, quadratic))])
    Lighting(Shading.FIXED_FUNCTION, (ambient,) * 3).to_file(Scene([node]))
    (light,) = node.lights
    distance = math.sqrt(intensity / quadratic / math.pi / (added := share * (1 - ambient)))
    shown = ambient ** (1 / 2.2) + light.intensity / math.pi / light.divisor_at(distance)
    assert shown == pytest.approx((ambient + added) ** (1 / 2.2), abs=10 / 255)


@given(st.integers(0, 1000))
def test_a_cube_map_holds_what_its_panorama_does(seed):
    matrix = np.random.default_rng(seed).uniform(-1, 1, (3, 3))
    directions = panorama.panorama_directions(128)
    faces = panorama.sample_panorama(directions @ matrix, panorama.cube_directions(32))
    assert np.abs(panorama.sample_cube(list(faces), directions) - directions @ matrix).max() < 0.05


@given(st.integers(0, 127), st.integers(0, 255))
def test_a_sun_of_one_pixel_lights_a_matte_surface_by_the_cosine(row, column):
    sky, normals = np.zeros((128, 256, 3), np.float32), panorama.cube_directions(2)
    sky[row, column] = 1e4
    wanted = 4 * panorama.mean_colour(sky)[0] * np.maximum(normals @ panorama.panorama_directions(256)[row, column], 0)
    assert np.abs(panorama.blur_panorama(sky, normals, 1)[..., 0] - wanted).max() < 0.08 * wanted.max()


@pytest.mark.parametrize(
    ("attributes", "half_way"),
    [
        ('mode="exp" density="0.01"', 69.315),
        ('mode="exp2" density="0.01"', 83.255),
        ('mode="3" start="20" end="100"', 60),
        ('mode="linear" linearStart="0" linearEnd="1"', None),
        ('mode="none" density="0.01"', None),
    ],
)
def test_fog_hides_half_of_a_surface_where_ogres_does(attributes, half_way):
    fog = read_fog(Scene(extras=[f"<environment><fog {attributes}/></environment>"]))
    assert (fog and math.log(2) / fog.density) == (half_way and pytest.approx(half_way, 1e-4))
