"""`pas-gan score`: score predictions against gold annotations."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from pas_gan.cli.encodings import add_encoding_option, get_encoding
from pas_gan.cli.options import add_output_option
from pas_gan.cws import evaluation as chinese
from pas_gan.io.errors import InputError
from pas_gan.io.output import open_output
from pas_gan.io.protection import validate_inputs
from pas_gan.pas.evaluation import comparison as japanese
from pas_gan.pas.knp.corpus import is_knp_path


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("gold", metavar="GOLD", type=Path)
    parser.add_argument("predicted", metavar="PREDICTED", type=Path)
    parser.add_argument(
        "--task",
        choices=["pas", "cws"],
        help="default: pas if GOLD is a .knp file, an .id split or a directory; otherwise cws",
    )
    parser.add_argument(
        "--training", type=Path, help="cws: the training corpus, for out-of-vocabulary metrics"
    )
    add_output_option(parser)
    add_encoding_option(parser, language=None)


def run_command(args: Namespace) -> None:
    validate_inputs(args.gold, args.predicted, args.training)
    is_corpus = is_knp_path(args.gold) or args.gold.suffix == ".id" or args.gold.is_dir()
    encoding, predicted_encoding = get_encoding(args, args.gold), get_encoding(args, args.predicted)
    is_japanese = args.task == "pas" or (args.task is None and is_corpus)
    args.language = "Japanese" if is_japanese else "Chinese"
    if is_japanese:
        if args.training:
            raise InputError("--training applies only to --task cws")
        scores = japanese.score_files(args.gold, args.predicted, encoding, predicted_encoding)
    else:
        scores = chinese.score_files(
            args.gold,
            args.predicted,
            encoding,
            args.training,
            predicted_encoding=predicted_encoding,
            training_encoding=get_encoding(args, args.training),
        )
    with open_output(args.output) as output:
        print(json.dumps(scores, indent=2), file=output)
