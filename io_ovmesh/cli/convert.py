"""`ovmesh convert`: files and folders, from one format or version to another."""

from argparse import Namespace, RawDescriptionHelpFormatter
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

from ..files.game_layout import real_path
from ..files.manifest import Source
from ..files.record_folder import manifest_for
from ..files.resource_finder import ResourceFinder, folder_of, split_search_folders
from ..files.staging import Staging
from ..files.suffixes import DOTSCENE, MESH_SUFFIXES, NEED_BLENDER, suffix_of
from ..files.zip_paths import is_folder, through_zips
from ..formats.assets import find_material_files, read_file, stage_file
from ..model.collision import Collision
from ..model.game import Game
from ..model.links import Links, links_of
from ..model.mesh import Mesh
from ..model.options import WriteOptions
from ..model.report import Report
from ..model.skeleton import Skeleton
from .batch import finish, run_jobs, spare_cores
from .conversion import Conversion, mirrored
from .flags import add_batch_flags, add_option_flags, add_search_flag, games_of, options_from, options_in_game
from .host import Host
from .plan import OGRE_FORMS, output_folder, plan_jobs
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
    parser.add_argument("paths", nargs="+", metavar="IN... [OUT]", help="files, folders or zips")
    parser.add_argument("--to", type=lambda text: text.lower().lstrip("."), choices=forms, help="the format to write")
    parser.add_argument(
        "--force", action="store_true", help="replace files that exist: with no OUT, in place, or where they come along"
    )
    parser.add_argument("--update", action="store_true", help="skip what would come out as it did last time")
    parser.add_argument("--with-materials", action="store_true", help="into a folder: copy scripts and textures too")
    add_batch_flags(parser)
    add_option_flags(parser, *host.option_kinds)
    if not host.other_formats:
        add_search_flag(parser)
    parser.set_defaults(run=run)


def run(arguments: Namespace) -> int:
    converter = _Converter(arguments)
    if arguments.worker:
        return serve(converter.convert)
    jobs = plan_jobs(arguments, converter.finder_for(None))
    run_jobs(jobs, converter.convert, arguments)
    linked: dict[str | None, Job] = {}
    for job in (Job(**fields) for done in jobs for fields in done.details.pop("linked", ())):
        if job.output not in linked or linked[job.output].status == "skipped":
            linked[job.output] = job
    for job in jobs:
        linked.pop(str(Path(job.output or "").absolute()), None)
    run_jobs(list(linked.values()), converter.convert, arguments)  # They are finished, and only need their messages.
    is_one_file = len(jobs) == 1 and Path(arguments.paths[0]) == Path(jobs[0].file) and not converter.folder
    return finish([*jobs, *linked.values()], arguments, "converted", is_one_file)


class _Converter:
    """What the jobs of one process share."""

    def __init__(self, arguments: Namespace) -> None:
        self.arguments, self.games = arguments, games_of(arguments)
        self._settings = repr(
            [*(options_from(kind, arguments) for kind in arguments.host.option_kinds), arguments.with_materials]
        )
        self.folder = (folder := output_folder(arguments)) and folder_of(folder / "_")
        self._mirror = {
            real_path(Path(p)): self.folder for p in arguments.paths[:-1] if self.folder and is_folder(Path(p))
        }
        self.finder_for, self._manifest_of = cache(self._make_finder), cache(manifest_for)

    def _make_finder(self, game: Game | None) -> ResourceFinder:
        options = options_in_game(WriteOptions, self.arguments, game)
        finder = ResourceFinder(Report(), split_search_folders(options.search_folders), game, options.encoding)
        for top in self._mirror:
            finder.allow(top)
        return finder

    def convert(self, job: Job, report: Report) -> None:
        source, output = through_zips(job.file), through_zips(job.output or "")
        finder = self.finder_for(self.games.for_reading(source, report))
        output_game = self.games.for_writing(output, report)
        finder.start_job(report)
        makes_levels = getattr(self.arguments, "generated_lods", 0) and suffix_of(output) in MESH_SUFFIXES
        if needs_host := makes_levels or _needs_host(source, output):
            source, output = folder_of(source) / source.name, folder_of(output) / output.name
        conversion = Conversion(
            source, output, self.arguments, self._settings, finder, report, self._manifest_of, output_game
        )
        host = self.arguments.host
        is_written = host.convert_other(conversion) if needs_host else self._convert_ogre(conversion, job)
        job.status = "done" if is_written else "skipped"

    def _convert_ogre(self, conversion: Conversion, job: Job) -> bool:
        """Returns False where `--update` finds nothing to do."""
        path, output, report = conversion.input, conversion.output, conversion.report
        manifest = self._manifest_of(self.folder or folder_of(output), conversion.output_game)
        entry = conversion.earlier_entry(manifest, output)
        if entry and entry.signature == self._sign(conversion, manifest.details_of(entry, Links)).signature:
            return False
        reading, options = conversion.ogre_options()
        asset = read_file(path, reading, report, spare_cores(self.arguments), conversion.finder)
        with Staging(output, report, conversion.sign(path), manifest) as staging:
            if self.folder and isinstance(asset, Collision):
                from ..formats.physx.writer import stage_content  # Slow to load.

                stage_content(staging, path.read_bytes(), output, report)  # A copy keeps its cooked meshes.
                return True
            # Before the folder is locked, since the asset seldom has to change for what comes along.
            stage_file(staging, asset, output, options, report)
            links = links_of(asset)
            has_skeleton = isinstance(asset, Mesh) and asset.skeleton_link
            goes_alone = not self.folder and has_skeleton and folder_of(path) != folder_of(output)
            meets_namesake = isinstance(asset, Skeleton) and output.exists()
            if goes_alone or (self.folder and (links.files or self.arguments.with_materials or meets_namesake)):
                from .linked_files import LinkedFiles  # Slow to load.

                linked = LinkedFiles(conversion, self._mirror, options, staging)
                if meets_namesake and linked.is_taken(path):
                    staging.discard(output)
                    job.output = str(linked.convert(path))
                    return True
                if (
                    linked.bring_skeleton_if_unfit(asset, path)
                    if goes_alone and isinstance(asset, Mesh)
                    else linked.bring(asset, path)
                ):
                    staging.discard(output)
                    stage_file(staging, asset, output, options, Report())
                linked.finish(asset)
                job.details["linked"] = [asdict(other) for other in linked.jobs]
                staging.set_source(output, self._sign(conversion, linked.links))
                staging.entry(output).set_details(linked.links)
                outputs = (Path(other.output or "") for other in linked.jobs)
                staging.entry(output).outputs = [
                    manifest.name_of(o) for o in outputs if o.is_relative_to(manifest.folder)
                ]
        return True

    def _sign(self, conversion: Conversion, links: Links) -> Source:
        """Signs an input with the files that come along with it."""
        path = conversion.input
        found = (conversion.finder.find_ogre_file(reference, path) for reference in links.files)
        files = [file for file in found if file and mirrored(file, self._mirror) is None]
        if self.arguments.with_materials:
            files += find_material_files(
                links, path, conversion.finder, conversion.ogre_options()[0].encoding, Report()
            )
        return conversion.sign(path, files)


def _needs_host(source: Path, output: Path) -> bool:
    kinds = suffix_of(source), suffix_of(output)
    return any(kind in NEED_BLENDER for kind in kinds) or (kinds[0] == DOTSCENE) != (kinds[1] == DOTSCENE)
