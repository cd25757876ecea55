"""`pas-gan init`: copy the training configs and samples to a directory."""

import filecmp
import shutil
from argparse import ArgumentParser, Namespace
from pathlib import Path

from pas_gan.bundled import FIXTURES, LOCK_FILE, TRAINING_CONFIG
from pas_gan.io.errors import InputError
from pas_gan.io.output import write_atomically
from pas_gan.io.terminal import get_logger

logger = get_logger(__name__)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("directory", metavar="DIR", type=Path)


def run_command(args: Namespace) -> None:
    sources_by_target = {
        args.directory / source.relative_to(tree.parent): source
        for tree in (TRAINING_CONFIG, FIXTURES)
        for source in sorted(tree.rglob("*"))
        if source.is_file()
    } | {args.directory / LOCK_FILE.name: LOCK_FILE}
    for target, source in sources_by_target.items():
        if target.exists() and not filecmp.cmp(source, target, shallow=False):
            raise InputError("exists and differs, so nothing was written", target)
    for target, source in sources_by_target.items():
        target.parent.mkdir(parents=True, exist_ok=True)
        with write_atomically(target) as partial_path:
            shutil.copyfile(source, partial_path)
    logger.info(
        "wrote %d files. In %s, try: allennlp train training_config/pas_adv.jsonnet -s runs/pas",
        len(sources_by_target),
        args.directory,
    )
