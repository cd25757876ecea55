"""The bundled models' word F1 on each corpus.

python benchmarks/cws_accuracy.py DATA --split dev
"""

from cws_common import compute_f1, create_argument_parser, read_gold_sentences
from measuring import print_row

from pas_gan import Segmenter
from pas_gan.cws.inference.models import BUNDLED_BASE_MODEL, load_teacher

CORPORA = ["pku", "dl", "dm", "pt", "cityu"]

if __name__ == "__main__":
    parser = create_argument_parser(__doc__)
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    args = parser.parse_args()
    segmenters = {
        "segmenter": Segmenter.load(),
        "base segmenter": Segmenter.load(BUNDLED_BASE_MODEL),
        "ensemble": Segmenter(load_teacher(None)),
    }
    print_row("", *CORPORA)
    for name, segmenter in segmenters.items():
        print_row(
            name,
            *(
                compute_f1(segmenter.cut_many, read_gold_sentences(args.data, corpus, args.split))
                for corpus in CORPORA
            ),
        )
