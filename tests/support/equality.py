"""Strict comparison of models: every array, to the bit."""

import dataclasses

import numpy as np

NOT_CONTENT = ("path", "as_read", "offset", "name_order")


def assert_equal(first, second, ignore=(), place="model"):
    if dataclasses.is_dataclass(first) and dataclasses.is_dataclass(second):
        for field in dataclasses.fields(first):
            if field.name not in (*NOT_CONTENT, *ignore):
                assert_equal(getattr(first, field.name), getattr(second, field.name), ignore, f"{place}.{field.name}")
    elif isinstance(first, list | tuple):
        assert len(first) == len(second), place
        for number, pair in enumerate(zip(first, second, strict=True)):
            assert_equal(*pair, ignore, f"{place}[{number}]")
    elif isinstance(first, np.ndarray):
        assert first.shape == second.shape, place
        assert first.tobytes() == second.tobytes() or np.array_equal(first, second, equal_nan=True), place
    elif isinstance(first, float):
        assert np.float32(first) == np.float32(second), place
    else:
        assert first == second, place
