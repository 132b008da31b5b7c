"""Ends an operator's run with its report, which stays readable after the status bar's message fades."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import bpy

from ...model.errors import OvmeshError, legible
from ...model.report import Report
from ..common.names import printable
from ..common.state import collect_rarely
from .paths import describe_files
from .text_rows import draw_rows, wrap_rows

DIALOG_WIDTH = 640
CHARACTERS_PER_LINE = 100
MAX_LINES_SHOWN = 30
INFORMATION = "Note: "
FAILED = " failed"


def run_reported(operator: bpy.types.Operator, work: Callable[[Report], str]) -> set[Any]:
    """Runs `work`, which returns a line on what it did. A refusal cancels the operator, and raises in a script."""
    report = Report()
    manager: Any = bpy.context.window_manager
    try:
        with collect_rarely():
            summary = legible(work(report))
    except OvmeshError as error:
        manager.ovmesh_report = f"{operator.bl_label}{FAILED}\n{error}"
        operator.report({"ERROR"}, str(error))
        return {"CANCELLED"}
    manager.ovmesh_report = "\n".join(
        [summary, *report.lines(), *(INFORMATION + line for line in report.information())]
    )
    if report.backed_up:
        manager.ovmesh_backed_up = printable(str(report.backed_up[0]))
    summary += f"; {len(report.backed_up)} replaced and backed up" if report.backed_up else ""
    for line in report.lines():
        operator.report({"WARNING"}, line)
    if report:
        notes = f"{len(report.lines())} warnings" if len(report.lines()) > 1 else "a warning"
        operator.report({"WARNING"}, f"{summary}, with {notes}: see File > Last Ogre or Overload Report")
    else:
        operator.report({"INFO"}, summary)
    return {"FINISHED"}


def show_report() -> None:
    if not bpy.app.background:
        bpy.ops.wm.ovmesh_report("INVOKE_DEFAULT")  # type: ignore[attr-defined]


def last_warnings() -> set[str]:
    manager: Any = bpy.context.window_manager
    return {line for line in manager.ovmesh_report.split("\n")[1:] if not line.startswith(INFORMATION)}


class RestoreFiles(bpy.types.Operator):
    """Put back this file, and all that was backed up with it. The files that this replaces are backed up in turn"""

    bl_idname = "wm.ovmesh_restore"
    bl_label = "Restore Replaced Files"

    @classmethod
    def poll(cls, context: Any) -> bool:
        return bool(context.window_manager.ovmesh_backed_up)

    def execute(self, context: Any) -> set[Any]:
        from ...files.restoring import restore

        path = Path(context.window_manager.ovmesh_backed_up)
        outcome = run_reported(self, lambda _: f"Restored {describe_files(restore(path, Report()))}")
        if outcome == {"FINISHED"}:
            context.window_manager.ovmesh_backed_up = ""
        return outcome


class ShowReport(bpy.types.Operator):
    """Show what the last import or export did, and what it changed or could not keep"""

    bl_idname = "wm.ovmesh_report"
    bl_label = "Last Ogre or Overload Report"

    @classmethod
    def poll(cls, context: Any) -> bool:
        return bool(context.window_manager.ovmesh_report)

    def invoke(self, context: Any, _event: Any) -> Any:
        return context.window_manager.invoke_props_dialog(self, width=DIALOG_WIDTH, confirm_text="Copy Text")

    def draw(self, context: Any) -> None:
        summary, *notes = context.window_manager.ovmesh_report.split("\n")
        rows = wrap_rows(summary, "CANCEL" if summary.endswith(FAILED) else "CHECKMARK", CHARACTERS_PER_LINE)
        for note in notes:
            icon = "INFO" if note.startswith(INFORMATION) else "ERROR"
            rows += wrap_rows(note.removeprefix(INFORMATION), icon, CHARACTERS_PER_LINE)
        if len(rows) > MAX_LINES_SHOWN:
            rows[MAX_LINES_SHOWN:] = [("Copy the report to read the rest.", "BLANK1")]
        layout: Any = self.layout
        draw_rows(layout, rows)
        if path := context.window_manager.ovmesh_backed_up:
            text = f"Restore {Path(path).name} from Its Backup"
            layout.operator(RestoreFiles.bl_idname, text=text, icon="LOOP_BACK", translate=False)

    def execute(self, context: Any) -> set[Any]:
        context.window_manager.clipboard = context.window_manager.ovmesh_report
        return {"FINISHED"}


def _menu_entry(menu: Any, context: Any) -> None:
    if context.window_manager.ovmesh_report:
        menu.layout.separator()
        menu.layout.operator_context = "INVOKE_DEFAULT"
        menu.layout.operator(ShowReport.bl_idname, icon="INFO")


PROPERTIES = [
    (bpy.types.WindowManager, name, bpy.props.StringProperty(options={"SKIP_SAVE"}))  # type: ignore[func-returns-value]
    for name in ("ovmesh_report", "ovmesh_backed_up")
]
CALLBACKS = ((bpy.types.TOPBAR_MT_file, _menu_entry),)
