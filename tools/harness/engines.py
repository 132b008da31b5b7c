"""Ogre 1.9, 1.10, 14 and Ogre-Next as judges that all answer alike. Each runs in a subprocess."""

import hashlib
import re
import subprocess
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from . import TOOLS, debian
from .installs import BOX64, QUIET_BOX64, create_prefix, install_once
from .judge import Judge

Dump = tuple[dict[str, Any], dict[str, Any]]

_SOURCES = TOOLS / "engine_judges"
_ON_SCREEN = ("xvfb-run", "--auto-servernum", "--server-args=-screen 0 800x800x24", "timeout", "10m")
_ANSWER = re.compile(r"^mesh\n(.*?)(^done\n|\Z)", re.MULTILINE | re.DOTALL)


class Engine(ABC):
    @abstractmethod
    def install(self) -> None: ...

    @abstractmethod
    def is_installed(self) -> bool: ...

    @abstractmethod
    def dump(self, mesh: Path) -> Dump:
        """The triangles at rest and through every clip: see ogre_judge.dump."""

    @abstractmethod
    def render(self, mesh: Path, png: Path) -> list[str]:
        """Draws a mesh with the materials beside it, and returns the engine's complaints."""

    @abstractmethod
    def _load_command(self, meshes: Sequence[Path]) -> list[str]: ...

    def load(self, meshes: Sequence[Path]) -> dict[Path, list[str]]:
        """Loads each mesh and plays its clips. Returns the engine's complaints of each, a crash among them."""
        complaints: list[list[str]] = []
        while rest := meshes[len(complaints) :]:
            complaints += _ask(self._load_command(rest))
        return dict(zip(meshes, complaints, strict=True))


class Ogre14(Engine):
    """The judge of the other tests, in the `new` tree."""

    _tree = debian.TREES["new"]

    def install(self) -> None:
        self._tree.build()

    def is_installed(self) -> bool:
        return self._tree.folder.is_dir() and debian.can_enter_trees()

    def dump(self, mesh: Path) -> Dump:
        return Judge(self._tree).dump(mesh)

    def render(self, mesh: Path, png: Path) -> list[str]:
        return _complaints_in(Judge(self._tree).render(mesh, png))

    def _load_command(self, meshes: Sequence[Path]) -> list[str]:
        python = ("env", f"PYTHONPATH={TOOLS}", "python3", "-B")
        return self._tree.command(*_ON_SCREEN, *python, "-m", "ogre_judge.load", *meshes)


@dataclass(frozen=True)
class CompiledEngine(Engine):
    """An engine without Python bindings, which a program of tools/engine_judges asks."""

    tree: debian.Tree
    source: str
    compiler: str
    flags: str
    """For a shell in the tree."""
    prefixes: Mapping[Path, tuple[str, ...]] = field(default_factory=dict)
    """Where conda-forge's packages for x86-64 go, and which. The engine's own come first."""

    @property
    def _program(self) -> Path:
        recipe = [self.flags, *((_SOURCES / name).read_text() for name in (self.source, "judge.h"))]
        return debian.CACHE / "judges" / hashlib.sha256("".join(recipe).encode()).hexdigest()[:12]

    def install(self) -> None:
        for folder, packages in self.prefixes.items():
            install_once(folder, partial(create_prefix, folder, "linux-64", *packages))
        self.tree.build()
        if not self._program.exists():
            self._program.parent.mkdir(exist_ok=True)
            line = f'{self.compiler} -std=c++17 -w "$0" -o "$1.$$" {self.flags} && mv "$1.$$" "$1"'
            debian.run(*self.tree.command("sh", "-c", line, _SOURCES / self.source, self._program))

    def is_installed(self) -> bool:
        return self._program.exists() and debian.can_enter_trees()

    def dump(self, mesh: Path) -> Dump:
        with tempfile.TemporaryDirectory() as scratch:
            output = Path(scratch, "dump")
            (complaints,) = _ask(self._command("dump", mesh, output))
            if any(line.startswith(("refused:", "stopped:")) for line in complaints):
                raise RuntimeError("\n".join(complaints))
            return _read_dump(output)

    def render(self, mesh: Path, png: Path) -> list[str]:
        return _ask(self._command("render", mesh, png))[0]

    def _load_command(self, meshes: Sequence[Path]) -> list[str]:
        return self._command("load", *meshes)

    def _command(self, *arguments: str | Path) -> list[str]:
        emulator: tuple[str, ...] = ()
        if self.prefixes and BOX64:
            libraries = f"BOX64_LD_LIBRARY_PATH={next(iter(self.prefixes))}/lib"
            emulator = ("env", *QUIET_BOX64, libraries, f"BOX64_EMULATED_LIBS={_NOT_IN_TREE}", *BOX64)
        return self.tree.command(*_ON_SCREEN, *emulator, self._program, *arguments)


def _ask(command: list[str]) -> list[list[str]]:
    """Returns the complaints of each mesh that the engine came to."""
    result = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace", check=False
    )
    if not (answers := _ANSWER.findall(result.stdout)):
        raise RuntimeError(f"the engine did not start (status {result.returncode}):\n{result.stdout}")
    return [_complaints_in(text) + ([] if done else [f"stopped: status {result.returncode}"]) for text, done in answers]


def _complaints_in(output: str) -> list[str]:
    return [line for line in output.splitlines() if line.strip() and not re.search("BOX64.*Symbol .* not found", line)]


def _read_dump(path: Path) -> Dump:
    import numpy as np  # the harness itself runs on a bare Python

    meta: dict[str, Any] = {"animations": {}}
    arrays = {}
    with path.open("rb") as file:
        for line in file:
            kind, *words = line.decode(errors="replace").rstrip("\n").split("\t")
            if kind == "array":
                values = np.frombuffer(file.read(16 * int(words[1])), "f4").reshape(-1, 3, 4)
                arrays[words[0]] = values if words[0].endswith("/colour") else values[..., :3]
            elif kind == "time":
                meta["animations"].setdefault(words[0], []).append(float(words[1]))
            else:
                meta[kind] = int(words[0])
    return meta, arrays


_DRAWING = "libgl1-mesa-dri xvfb xauth"
_BULLSEYE = debian.Tree(debian.CACHE / "bullseye", "bullseye", f"libogre-1.9-dev g++ pkg-config {_DRAWING}")
# conda-forge builds these engines for x86-64 only.
_CROSS = debian.Tree(
    debian.CACHE / "cross",
    "trixie",
    f"g++-x86-64-linux-gnu libgl1 libglu1-mesa libegl1 libxrandr2 liblcms2-2 {_DRAWING} {' '.join(BOX64)}",
)
_NOT_IN_TREE = "libXt.so.6:libXaw.so.7:libXmu.so.6:libgomp.so.1:libpng16.so.16:libz.so.1:libjpeg.so.8"
_OGRE_1_10, _NEXT, _NEXT_SHADERS = (debian.CACHE / name for name in ("ogre-1.10", "next-engine", "next-shaders"))


def _flags_for(prefix: Path, name: str) -> str:
    return (
        f"-DNDEBUG -DPLUGINS='\"{prefix}/lib/{name}\"' -I{prefix}/include -I{prefix}/include/{name} "
        f"-L{prefix}/lib -Wl,-rpath,{prefix}/lib,--allow-shlib-undefined"
    )


ENGINES: dict[str, Engine] = {
    "ogre-1.9": CompiledEngine(
        _BULLSEYE,
        "ogre_1.cpp",
        "g++",
        '-DPLUGINS=\\"$(pkg-config --variable=plugindir OGRE)\\" $(pkg-config --cflags --libs OGRE) -lboost_system',
    ),
    "ogre-1.10": CompiledEngine(
        _CROSS,
        "ogre_1.cpp",
        "x86_64-linux-gnu-g++",
        f"{_flags_for(_OGRE_1_10, 'OGRE')} -lOgreMain",
        {_OGRE_1_10: ("ogre=1.10",)},
    ),
    "ogre-14": Ogre14(),
    "ogre-next": CompiledEngine(
        _CROSS,
        "ogre_next.cpp",
        "x86_64-linux-gnu-g++",
        f"{_flags_for(_NEXT, 'OGRE-Next')} -DMEDIA='\"{_NEXT_SHADERS}/share/gz/gz-rendering8/ogre2/media\"' "
        f"-I{_NEXT}/include/OGRE-Next/Hlms/Common -lOgreNextMain -lOgreNextHlmsPbs -lOgreNextHlmsUnlit",
        # Gazebo ships the shader templates that the engine's package lacks.
        {_NEXT: ("ogre-next=2.3.3",), _NEXT_SHADERS: ("--no-deps", "libgz-rendering8")},
    ),
}
