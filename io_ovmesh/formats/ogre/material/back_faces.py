"""A second pass that lights back faces as Blender does. Ogre's metal-roughness lights them as it does the front."""

from dataclasses import replace

from ....model.material import Statement, Texture

BACK_FACES = "back_faces"
"""The name of the pass."""


def needs_back_pass(material: Statement) -> bool:
    """Tells whether a material is one two-sided pass of metal-roughness."""
    passes = [inner for inner in material.walk() if inner.keyword == "pass"]
    is_lit = len(passes) == 1 and any(line.values[:1] == ("metal_roughness",) for line in passes[0].walk())
    return is_lit and passes[0].get("cull_hardware") == ("none",)


def normal_unit_of(material: Statement) -> Statement | None:
    units = (inner for inner in material.walk() if inner.keyword == "texture_unit")
    return next((unit for unit in units if any(line.keyword == "normal_map" for line in unit.walk())), None)


def with_back_pass(material: Statement, reversed_normals: Texture) -> Statement:
    """Splits a material's pass by side. That of the back has a normal map that turns its normals round."""
    (technique,) = material.objects("technique")
    (both,) = technique.objects("pass")
    lines, unit = both.children or (), normal_unit_of(material)
    front = replace(both, children=tuple(line for line in lines if line.keyword != "cull_hardware"))
    stage = Statement("rtshader_system", (), (Statement("normal_map", ("tangent_space",)),))
    settings = [line for line in unit.children or () if line.keyword != "texture"] if unit else [stage]
    turned = Statement("texture_unit", (), (Statement("texture", (reversed_normals.name,)), *settings))
    others = (line for line in front.children or () if line is not unit)
    back = Statement("pass", (BACK_FACES,), (Statement("cull_hardware", ("anticlockwise",)), *others, turned))
    # What is blended is drawn from the back to the front.
    passes = (back, front) if both.get("scene_blend") else (front, back)
    settings = [line for line in technique.children or () if line is not both]
    split = replace(technique, children=(*settings, *passes))
    return replace(material, children=tuple(split if line is technique else line for line in material.children or ()))


def without_back_pass(technique: Statement) -> list[Statement]:
    """Returns a technique's passes, with those that `with_back_pass` made as the one that they came from."""
    passes = technique.objects("pass")
    fronts = [one for one in passes if one.name != BACK_FACES]
    if (len(passes), len(fronts)) != (2, 1):
        return passes
    return [replace(fronts[0], children=(*(fronts[0].children or ()), Statement("cull_hardware", ("none",))))]
