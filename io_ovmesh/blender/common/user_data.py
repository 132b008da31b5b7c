"""Custom properties as a scene's user data."""

from typing import Any

from ...model.report import Report
from ...model.scene import UserData
from .metadata import CUSTOM_PROPERTY
from .names import distinct_blender_names, printable


def _is_foreign(block: Any, name: str) -> bool:
    """Tells whether a custom property holds the settings of an add-on."""
    return name in (CUSTOM_PROPERTY, "ovmesh", "_RNA_UI", "cycles", "cycles_visibility") or getattr(
        block.bl_rna.properties.get(name), "is_runtime", False
    )


def export_user_data(block: Any, report: Report) -> UserData:
    found: UserData = {}
    for name, value in block.items():
        if _is_foreign(block, name):
            continue
        if isinstance(value, bool | int | float | str):
            found[name] = value
        elif hasattr(value, "to_list"):
            # Ogre's StringConverter reads vectors and colours in this form.
            found[name] = " ".join(f"{part:.9g}" if isinstance(part, float) else str(part) for part in value.to_list())
        elif isinstance(name_of_block := getattr(value, "name_full", None), str):
            found[name] = name_of_block
        else:
            report.inform("Custom properties that hold groups or lists were left out", f"{name} of {block.name}")
    return found


def import_user_data(block: Any, data: UserData, report: Report) -> None:
    taken = [name for name in data if _is_foreign(block, name)]
    for (name, value), shown in zip(data.items(), distinct_blender_names(data, taken), strict=True):
        report.warn("User data got names that Blender can hold", printable(name), shown != name)
        block[shown] = value
