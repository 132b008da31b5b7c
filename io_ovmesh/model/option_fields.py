"""Option fields that describe themselves, so that dialogs, flags and keywords share one definition."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple, TypeVar, dataclass_transform

from .choices import Choice
from .errors import OvmeshError

Value = TypeVar("Value")
Kind = TypeVar("Kind", bound="Options")


class Description(NamedTuple):
    """What a dialog or `--help` shows of an option."""

    label: str
    help: str
    group: str = ""
    """The dialog's panel; empty for the top."""
    choices: Mapping[str, tuple[str, str]] | None = None
    """Label and tooltip by value."""
    limits: tuple[float, float] | None = None
    flag: str | None = None
    """The command line's name for it, where that differs."""
    other_flag: str | None = None
    """A second name on the command line."""
    automatic: bool = False
    """Whether 0, or no text, leaves the value to the export."""
    remembered: bool = True
    """False for a choice that is made for one export, and could harm the next."""


def option(default: Value, label: str, help_text: str, group: str = "", **details: Any) -> Value:
    if isinstance(default, Choice):
        details.setdefault("choices", default.texts())
    return field(default=default, metadata={"description": Description(label, help_text, group, **details)})


def same_option(kind: Any, name: str) -> Any:
    """Returns an option of another class."""
    return field(default=getattr(kind, name), metadata=kind.__dataclass_fields__[name].metadata)


def described(kind: "type[Options]") -> list[tuple[str, Any, Description]]:
    """Returns the name, default and description of each option that is offered."""
    return [(item.name, item.default, item.metadata["description"]) for item in fields(kind) if item.metadata]


@dataclass_transform(kw_only_default=True, frozen_default=True)
class OptionsBase:
    """Makes each subclass a frozen dataclass. They share these methods, as generating them slows Blender's start."""

    def __init_subclass__(cls) -> None:
        cls.__doc__ = cls.__doc__ or cls.__name__
        dataclass(cls, frozen=True, init=False, repr=False, eq=False, kw_only=True)

    def __init__(self: Any, **values: Any) -> None:
        if unknown := values.keys() - self.__dataclass_fields__.keys():
            raise TypeError(f"there is no option named {min(unknown)!r}")
        vars(self).update(values)
        self.__post_init__()

    def _values(self: Any) -> tuple[object, ...]:
        return tuple(getattr(self, name) for name in self.__dataclass_fields__)

    def __repr__(self: Any) -> str:
        values = (f"{name}={getattr(self, name)!r}" for name in self.__dataclass_fields__)
        return f"{type(self).__name__}({', '.join(values)})"

    def __eq__(self, other: Any) -> bool:
        return type(other) is type(self) and self._values() == other._values()

    def __hash__(self) -> int:
        return hash(self._values())


class Options(OptionsBase):
    """Checks its values against their descriptions."""

    def __post_init__(self) -> None:
        for name, default, description in described(type(self)):
            value = default if getattr(self, name) is None else getattr(self, name)
            if description.choices is not None:
                value = str(value).upper().replace("-", "_")  # `ogre-next` and `OGRE_NEXT` name one choice.
                if value not in description.choices:
                    offered = ", ".join(description.choices).lower()
                    raise OvmeshError(f"{name} cannot be {getattr(self, name)!r}; choose from {offered}")
                value = type(default)(value)
            elif description.limits is not None and not description.limits[0] <= value <= description.limits[1]:
                raise OvmeshError(f"{name} must lie between {description.limits[0]:g} and {description.limits[1]:g}")
            object.__setattr__(self, name, value)

    @classmethod
    def taken_from(cls: type[Kind], holder: object) -> Kind:
        """Returns the options that an operator, parsed arguments or other options hold as attributes."""
        return cls(**{item.name: getattr(holder, item.name) for item in fields(cls) if hasattr(holder, item.name)})
