"""Writes a new gloss or culling into a script whose texture units and passes stay as they are."""

from dataclasses import replace

from ....model.material import Material, Statement
from .script_reader import OFF, shown_passes
from .script_writer import write_script_material
from .values import numbers

KEYWORDS = {
    "roughness": ("specular", "shininess"),
    "specular": ("specular", "shininess"),
    "two_sided": ("cull_hardware", "cull_software"),
}
"""The fields of a material that leave its colours alone, and the properties that each decides."""


def with_surface_of(old: Statement, material: Material, changed: set[str]) -> Statement:
    """Returns a script with the `changed` fields of a material, which are among those of KEYWORDS."""
    if not changed:
        return old
    keywords = {keyword for field in changed for keyword in KEYWORDS[field]}
    surface = Material(
        material.name, roughness=material.roughness, specular=material.specular, two_sided=material.two_sided
    )
    written = shown_passes(write_script_material(surface, False))[0]
    lines = [line for line in written.children or () if line.keyword in keywords]
    passes = shown_passes(old)
    lit = [one for one in passes if one.get("lighting") not in OFF]
    # Highlights of several passes would add up.
    glossy = next((one for one in lit if any(numbers(one.get("specular"))[:3])), lit[0] if lit else None)

    def rewrite(statement: Statement) -> Statement:
        if any(statement is one for one in passes):
            kept = (line for line in statement.children or () if line.keyword not in keywords)
            fresh = (line for line in lines if statement is glossy or line.keyword != "specular")
            return replace(statement, children=(*fresh, *kept))
        return replace(statement, children=statement.children and tuple(map(rewrite, statement.children)))

    return rewrite(old)
