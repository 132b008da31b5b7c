"""Decides which file `convert` writes for each input."""

import os
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from ..files.game_layout import is_same_path, real_path
from ..files.games import Games
from ..files.names import fold
from ..files.resource_finder import ResourceFinder
from ..files.suffixes import COLLISION, MESH_SUFFIXES, NEED_BLENDER, SKELETON_SUFFIXES, stem_of, suffix_of
from ..files.zip_paths import is_file, is_folder, is_zip, through_zips
from ..model.report import Report
from .flags import UsageError, games_of
from .inputs import Input, expand_inputs, require_inputs
from .workers import Job

OGRE_FORMS = {"mesh": "", "binary": "", "xml": ".xml"}


def _rename(path: Path, form: str | None) -> Path:
    """Names the output for the `form` of `--to`; None keeps an Ogre file's, and makes a mesh of any other."""
    suffix = suffix_of(path)
    if form is None and suffix not in NEED_BLENDER:
        return path
    form = form or "mesh"
    if form not in OGRE_FORMS:
        return path.with_name(f"{stem_of(path)}.{form}")
    if suffix not in (*MESH_SUFFIXES, *SKELETON_SUFFIXES, ".xml"):
        return path.with_name(f"{stem_of(path)}.mesh{OGRE_FORMS[form]}")
    binary = path.name[: -len(".xml")] if suffix.endswith(".xml") else path.name
    return path.with_name(binary + OGRE_FORMS[form])


def other_form(path: Path) -> str:
    return "xml" if suffix_of(path) in (".mesh", ".skeleton") else "mesh"


def _names_output(arguments: Namespace) -> bool:
    """Tells whether the last path is the output, which a wildcard's match never is."""
    return len(arguments.paths) > 1 and not arguments.wildcards[-1]


def output_folder(arguments: Namespace) -> Path | None:
    """Returns the last path, where it names a folder to write into."""
    *sources, last = arguments.paths
    if not _names_output(arguments):
        return None
    if is_zip(Path(last)) or is_folder(Path(last)):
        return Path(last)
    many = len(sources) > 1 or arguments.wildcards[0] or is_folder(Path(sources[0]))
    if many and (is_file(Path(last)) or suffix_of(Path(last)) in (*MESH_SUFFIXES, *SKELETON_SUFFIXES)):
        raise UsageError(f"several inputs need a folder to be written to, and {last} is none")
    names_folder = many or last.endswith(("/", os.sep)) or (arguments.to and not Path(last).suffix)
    return Path(last) if names_folder else None


def _inputs(paths: list[Path], arguments: Namespace, excluded: Path | None) -> list[Input]:
    others = arguments.host.other_formats
    if arguments.to and arguments.to not in OGRE_FORMS:
        return require_inputs(paths, MESH_SUFFIXES, excluded)
    ogre_files = [] if arguments.to else expand_inputs(paths, MESH_SUFFIXES + SKELETON_SUFFIXES, excluded)
    return ogre_files or require_inputs(paths, MESH_SUFFIXES + SKELETON_SUFFIXES + others, excluded)


def _mesh_folder(folder: Path, games: Games) -> Path:
    """Returns where single files go that are converted into a folder: for a game's own, its folder of meshes."""
    game = games.for_writing(folder / "_", Report())
    return game.mesh_folder if game and game.mesh_folder and is_same_path(game.folders[0], folder) else folder


def plan_jobs(arguments: Namespace, finder: ResourceFinder) -> list[Job]:
    paths, folder = list(map(Path, arguments.paths)), output_folder(arguments)
    if folder:
        inputs, for_files = _inputs(paths[:-1], arguments, folder), _mesh_folder(folder, games_of(arguments))
        named = set(paths)
        jobs = [
            Job(str(path), str((for_files if path in named else folder) / _rename(relative, arguments.to)))
            for path, relative in inputs
        ]
        if arguments.to in (None, *OGRE_FORMS):
            collisions = expand_inputs(filter(is_folder, paths[:-1]), (COLLISION,), folder)
            listed = {path for path, _ in inputs}  # Among them, each folder that could not be listed.
            jobs += [Job(str(path), str(folder / relative)) for path, relative in collisions if path not in listed]
    elif _names_output(arguments):
        if arguments.to and suffix_of(_rename(paths[0], arguments.to)) != suffix_of(paths[1]):
            raise UsageError(
                f"--to {arguments.to} contradicts the output, {paths[1]}; several inputs need a folder last"
            )
        jobs = [Job(str(paths[0]), str(paths[1]))]
    else:
        inputs = _inputs(paths, arguments, None)
        jobs = [Job(str(path), str(_rename(path, arguments.to or other_form(path)))) for path, _ in inputs]
    if len(jobs) > 1 or folder:
        guard_outputs(jobs, arguments.force)
    for job in (job for job in jobs if job.status == "waiting"):
        source, output = through_zips(job.file), through_zips(job.output or "")
        if source not in paths and source.is_symlink():
            _skip_if_outside(job, next(top for top in paths if source.is_relative_to(top)), finder)
        elif (
            not (_names_output(arguments) or arguments.force or arguments.update)
            and output.exists()
            and source.exists()
        ):
            job.fail(f"{output} exists; --force replaces it")
    return jobs


def _skip_if_outside(job: Job, top: Path, finder: ResourceFinder) -> None:
    """Skips a link in a downloaded folder that would bring a private file into the output."""
    finder.start_job(report := Report())
    if finder.follow([Path(job.file)], (suffix_of(Path(job.file)),), top / "_") is None:
        job.status, job.warnings = "skipped", report.lines()


def place_of(path: str | Path) -> str:
    """Returns a text that is equal for two paths of one file on a disk that ignores letter case."""
    return fold(str(real_path(Path(path))))


def guard_outputs(jobs: Sequence[Job], force: bool) -> None:
    """Fails the jobs that would write another's output or input."""
    sources = {place_of(job.file) for job in jobs}
    writers: dict[str, Job] = {}
    for job in jobs:
        output = place_of(job.output or "")
        if output == place_of(job.file) and not force:
            job.fail("it would be replaced by its own conversion; --force does that")
        elif output != place_of(job.file) and output in sources:
            job.fail(f"its output, {job.output}, is another of the inputs")
        elif writers.setdefault(output, job) is not job:
            job.fail(f"its output, {job.output}, is already that of {writers[output].file}")
