"""Bounds the work on one material file. A few lines that inherit or expand each other can otherwise make billions."""

from ....model.errors import OvmeshError

STEPS_PER_FILE = 200_000
STEPS_PER_CHARACTER = 4
STEPS_PER_DEFINITION = 50_000


class Budget:
    """A step is about one line of the result."""

    def __init__(self, steps: int, whole: "Budget | None" = None) -> None:
        self._left, self._whole = steps, whole

    @classmethod
    def for_file(cls, text: str) -> "Budget":
        return cls(STEPS_PER_FILE + STEPS_PER_CHARACTER * len(text))

    @property
    def is_spent(self) -> bool:
        return self._left < 0

    def for_definition(self) -> "Budget":
        return Budget(STEPS_PER_DEFINITION, self)

    def spend(self, steps: int = 1) -> None:
        self._left -= steps
        if self._whole:
            self._whole.spend(min(steps, STEPS_PER_DEFINITION))
        if self.is_spent:
            raise OvmeshError("its inheritance, variables or blocks grow without bounds")
