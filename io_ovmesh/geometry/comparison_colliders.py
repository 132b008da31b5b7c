"""Compares collision files by meaning: order, cooking, and how a pose is shared by actor and shape do not count."""

from collections.abc import Iterator
from itertools import zip_longest

import numpy as np

from ..model.collider import Collider, Motion
from ..model.collision import Collision
from .colliders import colliders_in_world, has_same_points, is_same_shape, pose_matrix


def collision_differences(first: Collision, second: Collision) -> Iterator[str]:
    ours, theirs = _by_actor(first), _by_actor(second)
    for name in ours | theirs:
        if name not in ours or name not in theirs:
            yield f"actor {name!r} is only in the {'first' if name in ours else 'second'}"
        else:
            yield from (f"actor {name!r} {line}" for line in _actor_differences(ours[name], theirs[name]))


def is_same_but_for_rounding(first: Collision, second: Collision) -> bool:
    """Tells whether two files have the same actors and shapes in the same order, with the same names and poses."""

    def outline(collision: Collision) -> list[object]:
        return [(actor.name, [one.name for one in actor.colliders]) for actor in collision.actors]

    if outline(first) != outline(second) or any(collision_differences(first, second)):
        return False
    return all(
        np.allclose(pose_matrix(ours.position, ours.rotation), pose_matrix(theirs.position, theirs.rotation), atol=1e-5)
        and all(map(has_same_points, colliders_in_world(ours), colliders_in_world(theirs)))
        for ours, theirs in zip(first.actors, second.actors, strict=True)
    )


def _by_actor(collision: Collision) -> dict[str, list[Collider]]:
    found: dict[str, list[Collider]] = {}
    for actor in collision.actors:
        found.setdefault(actor.name, []).extend(colliders_in_world(actor))
    return found


def _actor_differences(ours: list[Collider], theirs: list[Collider]) -> Iterator[str]:
    masses = [sum(one.mass for one in side if one.motion != Motion.STATIC) for side in (ours, theirs)]
    if all(masses) and not np.isclose(masses[0], masses[1], rtol=1e-4):
        yield f"mass: {masses[0]:g} against {masses[1]:g}"
    unmatched, left = [], list(theirs)
    for one in ours:
        if (other := next((other for other in left if is_same_shape(one, other)), None)) is None:
            unmatched.append(one)
            continue
        left.remove(other)
        for name in ("motion", "trigger", "friction", "bounce"):
            a, b = getattr(one, name), getattr(other, name)
            if abs(a - b) > 1e-5 if name in ("friction", "bounce") else a != b:
                yield f"{name}: {a} against {b}"
    for lone, rest in zip_longest(unmatched, left):
        if lone and rest:
            yield f"has a {lone.shape} against a {rest.shape} of another size or pose"
        else:
            yield f"has a {(lone or rest).shape} only in the {'first' if lone else 'second'}"
