"""Merges by one rule: what Blender has changed since the last export wins, and all else stays as the file has it."""

from dataclasses import fields, is_dataclass, replace
from typing import Any, TypeVar

import numpy as np

Value = TypeVar("Value")


def is_same(first: Any, second: Any) -> bool:
    """Numbers pass through float32 and text, so they need only be close."""
    if is_dataclass(first) and is_dataclass(second):
        return all(is_same(getattr(first, item.name), getattr(second, item.name)) for item in fields(first))
    if all(isinstance(value, float | tuple | np.ndarray) for value in (first, second)):
        if np.shape(first) != np.shape(second):
            return False
        return bool(np.abs(np.subtract(first, second)).max() <= 2e-6 * np.abs(first).max() + 1e-9)
    return bool(first == second)


def merge_changes(base: Value, ours: Value, theirs: Value) -> Value:
    """Dataclasses, dictionaries and sets are merged part by part. None stands for what is absent."""
    old, new, present = (value for value in list[Any]((base, ours, theirs)))
    if is_same(old, new):
        return theirs
    result: Any = new
    if all(is_dataclass(value) for value in (old, new, present)):
        parts = {f.name: merge_changes(*(getattr(value, f.name) for value in (old, new, present))) for f in fields(new)}
        result = replace(present, **parts)
    elif all(isinstance(value, dict) for value in (old, new, present)):
        parts = {key: merge_changes(old.get(key), new.get(key), present.get(key)) for key in present | new}
        result = {key: value for key, value in parts.items() if value is not None}
    elif all(isinstance(value, set) for value in (old, new, present)):
        result = (present - (old - new)) | (new - old)
    return result
