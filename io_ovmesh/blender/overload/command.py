"""Overload's side of `blender --command ovmesh convert`."""

from argparse import Namespace
from pathlib import Path

from ...model.report import Report

SUFFIXES = (".ovscene", ".ovprefab")


def load(path: Path, arguments: Namespace, report: Report) -> None:
    """Into the empty file that is open."""
    raise NotImplementedError


def save(path: Path, arguments: Namespace, report: Report) -> None:
    raise NotImplementedError
