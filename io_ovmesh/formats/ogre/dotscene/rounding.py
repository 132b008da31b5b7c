"""Tells whether two `.scene` files differ only by rounding, as a scene does that has been through Blender's floats."""

import math
import re

NUMBER = re.compile(rb'(?<=[" ])(-?\d+(?:\.\d+)?(?:e[-+]?\d+)?)(?=[" ])')
TEXT_ATTRIBUTE = re.compile(rb' (?:name|id|\w+File|material\w*)="[^"]*"')
USER_PROPERTY = re.compile(rb'<property name="(?!collider\d+\.|physics\.)')
TOLERANCE = 3e-6


def differ_only_by_rounding(first: bytes, second: bytes) -> bool:
    ours, theirs = first.splitlines(), second.splitlines()
    return len(ours) == len(theirs) and all(map(_is_same_line, ours, theirs))


def _is_same_line(first: bytes, second: bytes) -> bool:
    if first == second:
        return True
    # Names and the user's own numbers pass through Blender as they are.
    if USER_PROPERTY.search(first) or TEXT_ATTRIBUTE.findall(first) != TEXT_ATTRIBUTE.findall(second):
        return False
    ours, theirs = NUMBER.split(first), NUMBER.split(second)
    return ours[::2] == theirs[::2] and all(
        math.isclose(float(one), float(other), rel_tol=TOLERANCE / 3, abs_tol=TOLERANCE)
        for one, other in zip(ours[1::2], theirs[1::2], strict=True)
    )
