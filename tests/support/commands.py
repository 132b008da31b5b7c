"""The command line, in a process of its own."""

import os
import subprocess
import sys
from pathlib import Path


def start(folder, line, stderr=subprocess.PIPE):
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    command = [sys.executable, "-m", "io_ovmesh", *line.split()]
    return subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.PIPE, stderr=stderr, text=True)


def run(folder, line):
    process = start(folder, line)
    output, errors = process.communicate()
    return process.returncode, output, errors
