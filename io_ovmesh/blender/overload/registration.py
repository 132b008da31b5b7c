"""Registers its classes."""


def register() -> None:
    pass


def unregister() -> None:
    pass
