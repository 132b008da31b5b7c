"""Gives the definition that a material was imported with the look that its nodes have now."""

from collections.abc import Mapping
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from ....files.names import fold, last_part
from ....formats.ogre.material.definition_edits import has_shaders, with_edits, with_new_pass
from ....formats.ogre.material.hlms import write_datablock
from ....formats.ogre.material.references import from_plain, key_of, named
from ....formats.ogre.material.script_reader import shown_technique
from ....formats.ogre.material.script_writer import is_more_than_shown, with_settings_of, write_script_material
from ....formats.ogre.material.texture_layout import TextureLayout
from ....formats.ogre.material.to_material import read_definition
from ....formats.ogre.material.truck import MANAGED_FIELDS, is_managed
from ....model.choices import Dialect
from ....model.material import Definition, Material, Statement, Texture
from ....model.report import Report
from ...common.material_metadata import MaterialMetadata

MISSING = "Textures were not found, so only their names were written"
WRITTEN_ANEW = "Materials were written anew, without the passes, shaders or settings that Blender cannot show"
NO_SUCH_MAP = "These maps were not added or removed, since the game's shaders expect a fixed set of textures"
SHADERS_DECIDE = "The game's shaders decide whether they use these edited settings"
NOT_MANAGED = "A managed material holds only a texture, transparency and sides, and not"
SURFACE_ROLES = ("metallic", "roughness")


class TextureNames:
    """Gives each image of a material a reference of its own, since two images may have one name."""

    def __init__(self, report: Report) -> None:
        self._report = report
        self.images: dict[str, Texture] = {}

    def name(self, texture: Texture, wanted: str = "") -> Texture:
        """Returns a texture under its reference: the `wanted` one, unless another image has that."""
        if not texture.found:
            self._report.warn(MISSING, texture.name)
            return texture
        if not wanted or self.images.get(wanted, texture).source != texture.source:
            same = (reference for reference, image in self.images.items() if image.source == texture.source)
            wanted = next(same, f"{len(self.images)}/{texture.name}")
        self.images.setdefault(wanted, texture)
        return replace(texture, name=wanted)


def write_over(
    old: Statement, look: Material, metal_roughness: bool, changed: set[str], references: Mapping[str, str]
) -> Statement:
    """Writes a material as one pass, with those settings of the old one that Blender cannot show."""
    same = {texture.name: references[role] for role, texture in look.textures().items() if role in references}
    new = write_script_material(look, metal_roughness)
    return with_settings_of(old, new, changed | {"unlit"} if look.unlit else changed, same)


class DefinitionEditor:
    """For one material."""

    def __init__(self, metadata: MaterialMetadata, layout: TextureLayout, kind: Dialect, metal_roughness: bool) -> None:
        self._metadata, self._layout, self._report = metadata, layout, layout.report
        self._kind, self._metal_roughness = kind, metal_roughness

    def edit(self, old: Definition, look: Material, changed: set[str]) -> tuple[Definition, dict[str, Texture]]:
        """Returns the definition, and its images by their references. `changed` are the fields that were edited."""
        metadata, names = self._metadata, TextureNames(self._report)
        needs = map(from_plain, metadata.definitions[1:])
        before = read_definition(old, {need.name: need for need in needs if key_of(need)[0] == "sampler"})
        fitted = self._fit(old, before, look)
        changed = changed | _fields_between(look, fitted)
        plain = _plain_references(old, before, fitted) if metadata.blended else metadata.references
        references = plain or {}
        # Roles that had a texture choose their references first.
        roles = sorted(fitted.textures().items(), key=lambda item: item[0] not in references)
        textures = {role: names.name(texture, references.get(role, "")) for role, texture in roles}
        edited: dict[str, Any] = {name: getattr(fitted, name) for name in changed - {"unread"}}
        for role, texture in textures.items():
            was, is_kept = before.textures().get(role), texture.name == references.get(role)
            if was and is_kept:  # A submesh's alias may stand for the texture that the definition names.
                texture = replace(texture, name=was.name) if f"{role}_texture" in changed else was  # noqa: PLW2901
            edited[f"{role}_texture"] = texture
        after = replace(before, **edited)
        self._report_limits(old, before, after)
        new = None if plain is None else with_edits(old, before, after, self._metal_roughness)
        whole: dict[str, Any] = {f"{role}_texture": texture for role, texture in textures.items()}
        return named(new or self._write_anew(old, replace(fitted, **whole), changed), look.name), names.images

    def _fit(self, old: Definition, before: Material, look: Material) -> Material:
        """Moves channels and factors to where the definition reads them."""
        if not has_shaders(old):
            is_sum = self._metadata.blended and self._kind != Dialect.NEXT and not self._metal_roughness
            return self._layout.apply(
                self._layout.with_srgb_sum(look) if is_sum else look, self._kind, self._metal_roughness
            )
        # Only the shaders know how they read roughness and metalness.
        surface: dict[str, Any] = {f"{role}_texture": look.textures().get(role) for role in SURFACE_ROLES}
        bare: dict[str, Any] = dict.fromkeys(surface)
        fitted = replace(self._layout.apply(replace(look, **bare), Dialect.RTSS, False), **surface)
        # Alpha and emission may read the base texture.
        roles = (before.textures().keys() ^ fitted.textures().keys()) - {"alpha"}
        kept: dict[str, Any] = {}
        for role in sorted(roles):
            if role != "emission" or fitted.emission_texture not in (None, fitted.base_texture):
                self._report.warn(NO_SUCH_MAP, f"the {role} map of {look.name}")
                kept[f"{role}_texture"] = None
        return replace(fitted, **kept)

    def _report_limits(self, old: Definition, before: Material, after: Material) -> None:
        names = sorted(_fields_between(before, after))
        if is_managed(old):
            for name in (name for name in names if name not in MANAGED_FIELDS):
                self._report.warn(NOT_MANAGED, f"the {name.replace('_', ' ')} of {before.name}")
        elif has_shaders(old):
            for name in (name for name in names if not name.endswith("_texture") and name != "two_sided"):
                self._report.inform(SHADERS_DECIDE, f"the {name.replace('_', ' ')} of {before.name}")

    def _write_anew(self, old: Definition, look: Material, changed: set[str]) -> Definition:
        """Replaces what Blender shows of a definition. Its other techniques stay."""
        if not isinstance(old, Statement):
            self._report.warn(WRITTEN_ANEW, look.name)
            return write_datablock(look)
        shown = Statement("material", (), (shown_technique(old),))
        self._report.warn(WRITTEN_ANEW, look.name, is_more_than_shown(shown, look))
        return with_new_pass(old, write_over(old, look, self._metal_roughness, changed, self._metadata.references))


def _plain_references(old: Definition, before: Material, look: Material) -> dict[str, str] | None:
    """Returns by role what a script calls its textures, if it only multiplies them and `look` has the same ones.

    Such a script is imported as blending nodes only because Ogre adds emission in sRGB, and can be edited line by line.
    """
    if not isinstance(old, Statement) or is_more_than_shown(shown := shown_technique(old), before):
        return None
    operations = (line for line in shown.walk() if line.keyword.startswith(("colour_op", "alpha_op")))
    stems = [{role: fold(Path(last_part(t.name)).stem) for role, t in m.textures().items()} for m in (before, look)]
    is_plain = stems[0] == stems[1] and all(line.values == ("modulate",) for line in operations)
    return {role: texture.name for role, texture in before.textures().items()} if is_plain else None


def _fields_between(first: Material, second: Material) -> set[str]:
    return {f.name for f in fields(Material) if getattr(first, f.name) != getattr(second, f.name)} - {"name"}
