"""Arithmetic on colours and textures, which simplifies itself as it is built."""

import hashlib
import math
import operator
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from .material import Colour, Texture, to_linear, to_srgb

Operation = Literal[
    "CONSTANT", "TEXTURE", "VERTEX_COLOUR", "VERTEX_ALPHA", "WIREFRAME", "TO_LINEAR", "TO_SRGB",
    "MULTIPLY", "MIX", "ADD", "SUBTRACT", "DIVIDE", "MINIMUM", "MAXIMUM", "GREATER_THAN",
]  # fmt: skip

_ARITHMETIC: dict[Operation, Callable[[float, float], float]] = {
    "ADD": operator.add,
    "SUBTRACT": operator.sub,
    "DIVIDE": lambda a, b: a / b if b else 0.0,
    "MINIMUM": min,
    "MAXIMUM": max,
    "GREATER_THAN": lambda a, b: float(a > b),
}
LARGEST = 1e6


@dataclass(frozen=True, eq=False)
class Formula:
    """A colour or a number at each point of a surface. Build it with the functions below.

    Textures and vertex colours are linear, as in Blender. A product multiplies all its operands by `colour`.
    """

    operation: Operation
    operands: "tuple[Formula, ...]" = field(default=(), repr=False)
    colour: Colour = (1.0, 1.0, 1.0)
    texture: Texture | None = None
    low: float = 0.0
    high: float = 1.0
    """No channel leaves these bounds."""

    @cached_property
    def digest(self) -> str:
        """Stands for the whole formula: operands are shared, so comparing them would take exponential time."""
        levels = [round(value, 4) + 0.0 for value in self.colour]
        parts = self.operation, [operand.digest for operand in self.operands], levels, self.texture
        return hashlib.sha256(ascii(parts).encode()).hexdigest()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Formula) and self.digest == other.digest

    def __hash__(self) -> int:
        return hash(self.digest)

    @property
    def is_constant(self) -> bool:
        return self.operation == "CONSTANT"

    @cached_property
    def is_number(self) -> bool:
        """Whether red, green and blue are always equal."""
        if self.operation == "VERTEX_COLOUR" or (self.texture and self.texture.channel == "RGB"):
            return False
        return len(set(self.colour)) == 1 and all(operand.is_number for operand in self.operands)

    @property
    def factors(self) -> "tuple[Formula, ...]":
        """What `colour` is multiplied by."""
        return self.operands if self.operation in ("CONSTANT", "MULTIPLY") else (self,)

    def parts(self) -> "list[Formula]":
        """Returns itself and all that it is made of, each once."""
        found, seen = [self], {self}
        for part in found:
            fresh = [operand for operand in dict.fromkeys(part.operands) if operand not in seen]
            found += fresh
            seen.update(fresh)
        return found


@dataclass(frozen=True)
class Blending:
    """What a material's layers add up to, in linear colours. The surface is `base` in the light, plus `emission`."""

    base: Formula
    emission: Formula
    alpha: Formula
    transmission: Formula
    """The share of what lies behind that is added, whatever `alpha` is."""

    def textures(self) -> list[Texture]:
        parts = (part for formula in vars(self).values() for part in formula.parts())
        return list(dict.fromkeys(part.texture for part in parts if part.texture))


def constant(*values: float) -> Formula:
    """Takes a number, or red, green and blue."""
    red, green, blue = (max(-LARGEST, min(float(value), LARGEST)) for value in (values * 3)[:3])
    return Formula("CONSTANT", colour=(red, green, blue), low=min(red, green, blue), high=max(red, green, blue))


ZERO, ONE = constant(0), constant(1)
VERTEX_COLOUR, VERTEX_ALPHA = Formula("VERTEX_COLOUR"), Formula("VERTEX_ALPHA")
WIREFRAME = Formula("WIREFRAME")
"""1 on the pixels of edges, and 0 elsewhere."""


def sample(texture: Texture) -> Formula:
    return Formula("TEXTURE", texture=texture)


def multiply(*terms: Formula) -> Formula:
    scale = constant(*(math.prod(term.colour[channel] for term in terms) for channel in range(3)))
    factors = tuple(factor for term in terms for factor in term.factors)
    if not factors or scale == ZERO:
        return scale
    if len(factors) == 1 and scale == ONE:
        return factors[0]
    low, high = scale.low, scale.high
    for factor in factors:
        ends = [a * b for a in (low, high) for b in (factor.low, factor.high)]
        low, high = min(ends), max(ends)
    return Formula("MULTIPLY", factors, scale.colour, low=low, high=high)


def _combine(operation: Operation, first: Formula, second: Formula, low: float, high: float) -> Formula:
    if first.is_constant and second.is_constant:
        return constant(*map(_ARITHMETIC[operation], first.colour, second.colour))
    if operation in ("ADD", "SUBTRACT") and first.factors == second.factors:
        return multiply(constant(*map(_ARITHMETIC[operation], first.colour, second.colour)), *first.factors)
    return Formula(operation, (first, second), low=low, high=high)


def add(first: Formula, second: Formula) -> Formula:
    if ZERO in (first, second):
        return second if first == ZERO else first
    return _combine("ADD", first, second, first.low + second.low, first.high + second.high)


def subtract(first: Formula, second: Formula) -> Formula:
    if second == ZERO:
        return first
    return _combine("SUBTRACT", first, second, first.low - second.high, first.high - second.low)


def divide(first: Formula, second: Formula) -> Formula:
    """Gives 0 where `second` is 0, as Blender does."""
    if first == ZERO or second == ONE:
        return first
    return _combine("DIVIDE", first, second, 0 if min(first.low, second.low) >= 0 else -LARGEST, LARGEST)


def minimum(first: Formula, second: Formula) -> Formula:
    if first == second or first.high <= second.low:
        return first
    if second.high <= first.low:
        return second
    return _combine("MINIMUM", first, second, min(first.low, second.low), min(first.high, second.high))


def maximum(first: Formula, second: Formula) -> Formula:
    if first == second or first.low >= second.high:
        return first
    if second.low >= first.high:
        return second
    return _combine("MAXIMUM", first, second, max(first.low, second.low), max(first.high, second.high))


def greater_than(number: Formula, threshold: float) -> Formula:
    if number.low > threshold or number.high <= threshold:
        return constant(number.low > threshold)
    return _combine("GREATER_THAN", number, constant(threshold), 0, 1)


def clamp(formula: Formula) -> Formula:
    return minimum(maximum(formula, ZERO), ONE)


def mix(first: Formula, second: Formula, share: Formula) -> Formula:
    """Goes from `first` to `second` as `share` goes from 0 to 1."""
    if first == second or share in (ZERO, ONE):
        return second if share == ONE else first
    is_simple = ZERO in (first, second) or (share.is_constant and first.factors == second.factors)
    if is_simple or not share.is_number or min(first.low, second.low, share.low) < 0 or share.high > 1:
        return add(multiply(first, subtract(ONE, share)), multiply(second, share))
    return Formula("MIX", (share, first, second), low=min(first.low, second.low), high=max(first.high, second.high))


def as_srgb(linear: Formula) -> Formula:
    if linear.is_constant:
        return constant(*map(to_srgb, linear.colour))
    return Formula("TO_SRGB", (linear,))


def as_linear(srgb: Formula) -> Formula:
    """Takes a colour between 0 and 1. A product stays one, which differs by a few levels in the darkest tones."""
    if all(factor.operation == "TO_SRGB" for factor in srgb.factors):
        return multiply(constant(*map(to_linear, srgb.colour)), *(factor.operands[0] for factor in srgb.factors))
    return Formula("TO_LINEAR", (srgb,))
