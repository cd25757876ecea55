"""Act on the shared options: find a command's input files, and run its work in parallel."""

import os
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from pas_gan.cli.encodings import get_encoding
from pas_gan.io.errors import InputError
from pas_gan.io.files import StrPath, is_gzip
from pas_gan.io.output import get_descriptor
from pas_gan.io.protection import restrict_permissions, validate_inputs
from pas_gan.io.records import Source
from pas_gan.io.sources import find_sources
from pas_gan.io.table_output import is_workbook_path
from pas_gan.parallel.job import Job, open_job_output, run_job
from pas_gan.parallel.workers import map_in_processes

# These do not affect the output for a given source.
_OPTIONS_OUTSIDE_TASK_KEY = ("files", "output", "scheduler", "run_command", "encodings_by_path")


def resolve_sources(args: Namespace, paths: Sequence[StrPath]) -> list[Source]:
    """Return the files under `paths`, and restrict the permissions of later outputs to theirs."""
    encoding = partial(get_encoding, args)
    sources = find_sources(
        paths, args.input_format, args.column, encoding, args.output, not args.no_header, args.sheet
    )
    for source in sources:
        if source.format not in args.input_formats:
            message = f"this command does not read {source.format.upper()}"
            raise InputError(f"{message}; --input-format text reads it as plain text", source.name)
    files = [source.path for source in sources]
    validate_inputs(*files)
    restrict_permissions([*paths, *files], args.output)
    return sources


def resolve_output_format(args: Namespace, default: str) -> None:
    """Set `args.format`. `-o NAME.xlsx` selects `xlsx`, which has the columns of `csv`."""
    if is_workbook_path(args.output):
        if args.format not in (None, "csv", "xlsx"):
            raise InputError(f"--format {args.format} cannot be written to a workbook", args.output)
        args.format = "xlsx"
    elif args.format == "xlsx":
        descriptor = get_descriptor(args.output)
        if is_gzip(args.output) or (descriptor is not None and os.isatty(descriptor)):
            raise InputError("--format xlsx is a binary format; write it with -o NAME.xlsx")
    args.format = args.format or default


def map_in_parallel(args: Namespace, function: Callable[[Any], Any], items: Iterable) -> Iterator:
    """`map`, in order, on `--workers` processes or on the `--scheduler` cluster."""
    if not args.scheduler:
        return map_in_processes(function, items, args.workers)
    from pas_gan.parallel.cluster import map_on_cluster  # slow to import

    return map_on_cluster(args.scheduler, function, items)


def execute_job(
    args: Namespace,
    job: Job,
    sources: Sequence[Source],
    suffix: str,
    model_paths: Sequence[StrPath | None],
) -> None:
    """Run `job` on `sources`, locally or on a cluster.

    On a cluster, each source has its own output, named with `suffix`. That is recomputed when an
    option or one of `model_paths` changes.
    """
    if not args.scheduler:
        with open_job_output(args.output, args.format == "xlsx") as output:
            run_job(job, sources, output, args.workers)
        return
    from pas_gan.parallel.cluster import plan_tasks, run_on_cluster  # slow to import

    paths = [path for path in model_paths if path]
    are_files = all(source.is_file for source in sources) and all(map(os.path.isfile, paths))
    if not are_files or get_descriptor(args.output) is not None:
        raise InputError("--scheduler needs input files, not pipes, and a directory as -o")
    options = {
        name: repr(value)
        for name, value in vars(args).items()
        if name not in _OPTIONS_OUTSIDE_TASK_KEY
    }
    settings = [options, [get_encoding(args, path) for path in paths]]
    run_on_cluster(args.scheduler, job, plan_tasks(sources, args.output, suffix, settings, paths))
