"""Asks for results that an earlier export may have made already."""

from collections.abc import Callable, Sequence
from typing import TypeVar

Result = TypeVar("Result")


class Recall:
    """Gives what `make` gives. A subclass gives what it gave in an earlier export, if the details were the same."""

    def __call__(self, details: object, make: Callable[[], Result]) -> Result:
        return make()

    def holds(self, details: object) -> bool:
        """Tells whether the next call with these details will make nothing."""
        return False


def recall_all(asked: Sequence[tuple[Recall, object]], make: Callable[[list[int]], Sequence[Result]]) -> list[Result]:
    """Returns a result for each recall and its details. `make` gets the numbers of the missing ones, all at once.

    One result must not depend on which others are made with it.
    """
    missing = [number for number, (recall, details) in enumerate(asked) if not recall.holds(details)]
    made = dict(zip(missing, make(missing), strict=True)) if missing else {}

    def get(number: int) -> Result:
        recall, details = asked[number]
        # Keeping the new results can push out one that was held.
        return recall(details, lambda: made[number] if number in made else make([number])[0])

    return list(map(get, range(len(asked))))
