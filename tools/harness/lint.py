"""The static checks, all set up in pyproject.toml."""

import subprocess

from . import ROOT, packages

_CHECKS = (("ruff", "check"), ("ruff", "format", "--check"), ("mypy",), ("lint-imports", "--no-logo"))


def run_lint() -> bool:
    """Runs every check, even after one has failed."""
    packages.install_group("lint")
    packages.install_group("test")  # mypy reads pytest's types
    statuses = []
    for program, *arguments in _CHECKS:
        print("$", program, *arguments, flush=True)
        statuses.append(subprocess.call([packages.venv_program(program), *arguments], cwd=ROOT))
    return not any(statuses)
