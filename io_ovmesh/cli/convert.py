"""`ovmesh convert`: files and folders, from one format or version to another."""

import shutil
from argparse import Namespace, RawDescriptionHelpFormatter
from pathlib import Path
from typing import Any

from ..files.lookup import ResourceFinder
from ..files.staging import Staging
from ..files.suffixes import MESH_SUFFIXES, SKELETON_SUFFIXES, suffix_of
from ..formats.files import read_file, stage_file
from ..model.errors import about_file
from ..model.options import WriteOptions
from ..model.report import Report
from .batch import finish, run_jobs, spare_cores
from .flags import add_batch_flags, add_option_flags, add_search_flag, options_from
from .host import NEED_BLENDER, Host
from .plan import OGRE_FORMS, is_newer, output_folder, place_of, plan_jobs
from .workers import Job, serve

EXAMPLES = """examples:
  %(prog)s robot.mesh                                  writes robot.mesh.xml beside it
  %(prog)s robot.mesh out/robot.mesh --target kenshi
  %(prog)s old_mod new_mod --mesh-version 1.100        mirrors the folder"""


def add_parser(verbs: Any, host: Host) -> None:
    parser = verbs.add_parser(
        "convert",
        help="convert files or folders",
        usage="%(prog)s [options] IN... [OUT]",
        description="Converts to the format of OUT's suffix, or into the folder OUT.\n"
        "With no OUT, binary becomes XML and XML becomes binary.",
        epilog=EXAMPLES,
        formatter_class=RawDescriptionHelpFormatter,
    )
    forms = [*OGRE_FORMS, *(suffix[1:] for suffix in host.other_formats or NEED_BLENDER)]
    parser.add_argument("paths", nargs="+", metavar="IN... [OUT]", help="files or folders")
    parser.add_argument("--to", type=lambda text: text.lower().lstrip("."), choices=forms, help="the format to write")
    parser.add_argument("--force", action="store_true", help="with no OUT, or in place: replace files that exist")
    parser.add_argument("--update", action="store_true", help="skip inputs whose output is newer")
    parser.add_argument("--with-materials", action="store_true", help="into a folder: copy scripts and textures too")
    add_batch_flags(parser)
    add_option_flags(parser, *host.option_kinds)
    if not host.other_formats:
        add_search_flag(parser)
    parser.set_defaults(run=run)


def run(arguments: Namespace) -> int:
    options = options_from(WriteOptions, arguments)
    options_from(arguments.host.option_kinds[0], arguments)
    folder = output_folder(arguments)
    finder = ResourceFinder(getattr(arguments, "search_folders", ""), Report())

    def work(job: Job, report: Report) -> None:
        source, output = Path(job.file), Path(job.output or "")
        if job.details.pop("copy", False):
            with (
                Staging(report) as staging,
                about_file(source),
                source.open("rb") as file,
                staging.open(output) as copy,
            ):
                shutil.copyfileobj(file, copy)
        elif _needs_host(source, output):
            arguments.host.convert_other(source, output, arguments, report)
        else:
            asset = read_file(source, options, report, spare_cores(arguments))
            with Staging(report) as staging:
                stage_file(staging, asset, output, options, report)
            if folder:
                from ..formats.linked_files import linked_files

                linked = linked_files(asset, arguments.with_materials, finder, options, report)
                job.details["linked"] = [str(path) for path in linked]

    if arguments.worker:
        return serve(work)
    jobs = latest = plan_jobs(arguments)
    while latest:
        run_jobs(latest, work, arguments)
        latest = _companion_jobs(latest, jobs, arguments, folder) if folder else []
        jobs = jobs + latest
    return finish(
        jobs,
        arguments,
        "converted",
        one_file=len(jobs) == 1 and Path(arguments.paths[0]) == Path(jobs[0].file) and not folder,
    )


def _needs_host(source: Path, output: Path) -> bool:
    kinds = suffix_of(source), suffix_of(output)
    return any(kind in NEED_BLENDER for kind in kinds) or (kinds[0] == ".scene") != (kinds[1] == ".scene")


def _stays(output: Path, source: Path, arguments: Namespace, mirrored: bool) -> bool:
    """Outside a mirrored tree, a file that was not asked for by name may belong to other models."""
    if not output.exists() or place_of(output) == place_of(source):
        return output.exists()
    return (arguments.update and is_newer(output, source)) or not (mirrored or arguments.force)


def _companion_jobs(finished: list[Job], all_jobs: list[Job], arguments: Namespace, folder: Path) -> list[Job]:
    """Jobs for the files that the finished ones link to. One from outside the input goes beside its user."""
    tops = [Path(path).resolve() for path in arguments.paths[:-1] if Path(path).is_dir()]
    sources = {place_of(job.file) for job in all_jobs}
    outputs = {place_of(job.output or ""): place_of(job.file) for job in all_jobs}
    jobs = []
    for job in finished:
        beside = Path(job.output or "")
        for source in map(Path, job.details.pop("linked", [])):
            top = next((top for top in tops if source.resolve().is_relative_to(top)), None)
            output = folder / source.resolve().relative_to(top) if top else beside.with_name(source.name)
            converts = suffix_of(source) in MESH_SUFFIXES + SKELETON_SUFFIXES
            if converts:
                name = output.name[: -len(".xml")] if output.suffix.lower() == ".xml" else output.name
                output = output.with_name(name + (".xml" if beside.suffix.lower() == ".xml" else ""))
            if (converts and place_of(source) in sources and top) or outputs.get(place_of(output)) == place_of(source):
                continue
            companion = Job(str(source), str(output), details={"copy": not converts})
            if place_of(output) in outputs:
                companion.fail(f"its output, {output}, is already that of another file")
            elif _stays(output, source, arguments, mirrored=top is not None):
                companion.status, companion.details = "skipped", {}
            outputs.setdefault(place_of(output), place_of(source))
            jobs.append(companion)
    return jobs
