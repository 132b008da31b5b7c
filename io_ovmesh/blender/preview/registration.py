"""Registers the preview. It imports no numpy and leaves the GPU alone until the overlay is switched on."""

from . import operators, panels, switch

MODULES = (switch, operators, panels)


def register() -> None:
    for module in MODULES:
        module.register()


def unregister() -> None:
    for module in reversed(MODULES):
        module.unregister()
