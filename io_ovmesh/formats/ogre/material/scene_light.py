"""What material scripts say of a scene's light: their shading, their probe, and the sky's own material."""

from dataclasses import replace

from ....model.material import Datablock, Definition, Statement, Texture
from ..dotscene.lighting import Shading
from .script_reader import OFF, shown_passes
from .script_writer import uses_metal_roughness


def shading_of(definition: Definition) -> Shading:
    if isinstance(definition, Datablock) or definition.keyword == "hlms":
        is_unlit = definition.keyword == "unlit" if isinstance(definition, Datablock) else "unlit" in definition.values
        return Shading.UNLIT if is_unlit else Shading.NEXT
    if uses_metal_roughness(definition):
        return Shading.METAL_ROUGHNESS
    passes = shown_passes(definition)
    is_unlit = all(one.get("lighting") in OFF or _is_black(one.get("diffuse")) for one in passes)
    return Shading.UNLIT if passes and is_unlit else Shading.FIXED_FUNCTION


def _is_black(values: tuple[str, ...]) -> bool:
    return values[:3] == ("0", "0", "0")


def sky_material(name: str, texture: str) -> Statement:
    cube = Statement("texture", (texture, "cubic"))
    unit = Statement("texture_unit", (), (cube, Statement("tex_address_mode", ("clamp",))))
    settings = {"lighting": "off", "depth_write": "off", "fog_override": "true"}
    one = Statement("pass", (), (*(Statement(keyword, (value,)) for keyword, value in settings.items()), unit))
    return Statement("material", (name,), (Statement("technique", (), (one,)),))


def with_probe(statement: Statement, probe: Texture | None) -> Statement:
    """Returns a material whose metal-roughness passes are lit by a probe, or else by the ambient colour."""
    if statement.keyword != "pass":
        return replace(
            statement, children=statement.children and tuple(with_probe(c, probe) for c in statement.children)
        )
    if not uses_metal_roughness(Statement("material", (), (Statement("technique", (), (statement,)),))):
        return statement
    *_, stages = statement.objects("rtshader_system")
    lines = [line for line in stages.children or () if line.keyword != "image_based_lighting"]
    lines += [Statement("image_based_lighting", ("texture", probe.name))] if probe else []
    stages_lit = replace(stages, children=tuple(lines))
    others = (stages_lit if c is stages else c for c in statement.children or () if c.keyword != "ambient")
    return replace(statement, children=(Statement("ambient", ("0" if probe else "1",) * 3), *others))
