"""Label the raw text of a distillation config in parallel, before `allennlp train` reads it.

    python recipes/ja_pseudo_label.py student.jsonnet --workers 8

The labels of each file are cached when they are complete, so a second call resumes.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from multiprocessing import get_context
from pathlib import Path

from allennlp.common import Params
from allennlp.data import DatasetReader

from pas_gan.cli.options import parse_positive_integer
from pas_gan.pas.knp.corpus import list_corpus_files
from pas_gan.plugin import TaughtDocumentsReader


@cache
def load_reader(config_path: str) -> TaughtDocumentsReader:
    stream = Params.from_file(config_path)["data_loader"]["streams"]["raw"]
    return DatasetReader.from_params(stream["reader"])


def label_file(config_path: str, raw_path: Path) -> Path:
    return load_reader(config_path).get_label_file(raw_path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("config", help="a config that calls pas_document_distill.jsonnet")
    parser.add_argument("--workers", type=parse_positive_integer, default=1)
    args = parser.parse_args()
    raw_paths = list_corpus_files(Params.from_file(args.config)["train_data_path"]["raw"])
    # CUDA cannot be used in a forked process.
    with ProcessPoolExecutor(args.workers, get_context("spawn")) as executor:
        print(*executor.map(partial(label_file, args.config), raw_paths), sep="\n")


if __name__ == "__main__":
    main()
