"""Carries an edit of a material's look into its definition, whose techniques, passes and shaders stay."""

from collections.abc import Callable
from dataclasses import fields, replace
from itertools import pairwise
from typing import Any

import numpy as np

from ....model.material import Datablock, Definition, Material, Statement, Texture
from .back_faces import BACK_FACES
from .changes import Change, changes_between, merge_fields, property_key, with_changes
from .hlms import read_datablock, write_datablock
from .references import plain_technique, texture_name
from .script_reader import OFF, is_programmed, main_pass, shown_passes, shown_technique
from .script_writer import uses_metal_roughness, write_script_material
from .to_material import read_definition
from .truck import is_managed, with_managed_look
from .values import words

OF_FIRST_PASS = ("scene_blend", "depth_write", "alpha_rejection")
HLMS_SLOTS = {"diffuse": "base", "normal": "normal", "roughness": "roughness", "metalness": "metallic"}


def has_shaders(definition: Definition) -> bool:
    """Tells whether shaders of the game's own, or a base that was not found, decide what its settings mean."""
    if isinstance(definition, Datablock) or definition.keyword != "material":
        return False
    return definition.is_unresolved or any(map(is_programmed, shown_passes(definition)))


def has_back_pass(definition: Definition) -> bool:
    inner = definition.walk() if isinstance(definition, Statement) else ()
    return any((one.keyword, one.name) == ("pass", BACK_FACES) for one in inner)


def with_edits(old: Definition, before: Material, after: Material, metal_roughness: bool) -> Definition | None:
    """Returns a definition that looks like `after` and no longer like `before`; None if it must be written anew."""
    if isinstance(old, Datablock):
        written = write_datablock(after)
        merged = merge_fields(write_datablock(before).fields, written.fields, old.fields)
        if (before.metallic, before.metallic_texture) != (after.metallic, after.metallic_texture):
            merged = merged | {"workflow": "metallic"}
        new = replace(old, fields=merged)
        return new if _agree(read_datablock(new), read_datablock(written), before, after) else None
    if is_managed(old):
        return with_managed_look(old, after)
    if old.keyword == "hlms":
        return with_changes(old, changes_between(_write_hlms(before), _write_hlms(after)))
    baseline = shown_passes(write_script_material(before, uses_metal_roughness(old)))[0]
    script = write_script_material(after, metal_roughness)
    edited = _with_edited_passes(old, baseline, shown_passes(script)[0], before.base_texture)
    if has_shaders(old):
        return edited
    is_right = (
        edited and not has_back_pass(old) and _agree(read_definition(edited), read_definition(script), before, after)
    )
    return edited if is_right else None


def with_new_pass(old: Statement, new: Statement) -> Statement:
    """Returns `old` with the one pass of `new` in place of the passes that Blender shows."""
    first, (one,), technique = shown_passes(old)[0], shown_passes(new), shown_technique(old)
    if not old.objects("technique"):
        return new
    others = (child for child in technique.children or () if child.keyword != "pass")
    edited = replace(technique, children=(*others, replace(one, values=first.values)))
    return replace(old, children=tuple(edited if child is technique else child for child in old.children or ()))


def _agree(found: Material, expected: Material, before: Material, after: Material) -> bool:
    """Tells whether two materials agree in the fields that differ between `before` and `after`."""

    def agrees(name: str) -> bool:
        first, second = getattr(found, name), getattr(expected, name)
        if isinstance(first, Texture) and isinstance(second, Texture):
            return first.name == second.name
        return _is_close(first, second)

    names = (field.name for field in fields(Material))
    return all(agrees(name) for name in names if not _is_close(getattr(before, name), getattr(after, name)))


def _is_close(first: Any, second: Any) -> bool:
    """Allows for Blender's single precision, and the few digits of a script."""
    return bool(np.allclose(first, second, atol=1e-4) if isinstance(first, float | tuple) else first == second)


def _write_hlms(material: Material) -> Statement:
    lines = [
        Statement("diffuse", words(*material.base_colour)),
        Statement("emissive", words(*material.emission)),
        Statement("roughness", words(material.roughness)),
        Statement("metalness", words(material.metallic)),
        Statement("cull_mode", ("none" if material.two_sided else "clockwise",)),
    ]
    textures, slots = material.textures(), HLMS_SLOTS | {"emissive": "emission"}
    lines += [Statement(f"{slot}_map", (textures[role].name,)) for slot, role in slots.items() if role in textures]
    return Statement("hlms", (), tuple(lines))


def _block_key(block: Statement) -> tuple[str, ...]:
    """Tells the objects of a pass apart: units by their texture, or else by what they do with a colour."""
    return block.keyword, texture_name(block.get("texture")) or (*block.get("colour_op_ex"), "")[0]


def _with_edited_passes(old: Statement, baseline: Statement, new: Statement, base: Texture | None) -> Statement | None:
    """Makes the changes between two passes that we wrote in each technique that shows the same surface."""
    before, after = (replace(one, children=tuple(one.properties)) for one in (baseline, new))
    lines = list(changes_between(before, after))
    olds, news = ({_block_key(block): block for block in one.blocks} for one in (baseline, new))
    added = [block for key, block in news.items() if key not in olds]
    units = new.objects("texture_unit")
    if not has_shaders(old) and any(unit in added and later not in added for unit, later in pairwise(units)):
        return None
    if lines and not any(technique.objects("pass") for technique in old.objects("technique")):
        old = replace(old, children=(*(c for c in old.children or () if c.keyword != "technique"), plain_technique([])))
    shown = shown_technique(old)

    def edit_block(block: Statement, is_fixed: bool) -> Statement | None:
        if (key := _block_key(block)) not in olds:
            return block
        if key not in news:
            return None if is_fixed else block
        own = (change for change in changes_between(olds[key], news[key]) if not change.address)
        return with_changes(block, own)

    def edit_pass(one: Statement, passes: list[Statement]) -> Statement:
        is_main, is_fixed = one is main_pass(passes), not (is_programmed(one) or old.is_unresolved)

        def belongs(change: Change) -> bool:
            (keyword, *_) = property_key(change.new or change.old or one)
            if keyword == "ambient" and passes[0].get("lighting") not in OFF:  # Later passes add the lights to it.
                return one is passes[0]
            return keyword == "cull_hardware" or (one is passes[0] if keyword in OF_FIRST_PASS else is_main)

        children = [c if c.children is None else edit_block(c, is_fixed) for c in one.children or ()]
        edited = replace(one, children=(*filter(None, children), *(added if is_main and is_fixed else ())))
        return with_changes(edited, filter(belongs, lines))

    def edit_technique(technique: Statement) -> Statement:
        passes = technique.objects("pass")
        has_base = base and any(texture_name(inner.get("texture")) == base.name for inner in technique.walk())
        if has_base or technique.get("scheme") in ((), ("Default",)) or technique is shown:
            return _map_objects(technique, "pass", lambda one: edit_pass(one, passes))
        return technique

    return _map_objects(old, "technique", edit_technique)


def _map_objects(owner: Statement, keyword: str, edit: Callable[[Statement], Statement]) -> Statement:
    children = (edit(c) if c.keyword == keyword and c.children is not None else c for c in owner.children or ())
    return replace(owner, children=tuple(children))
