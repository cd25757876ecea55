"""The speed of `BmesCrf` and of AllenNLP's CRF, alone and with the same embedder and encoder.

python benchmarks/cws_crf.py DATA
"""

from collections.abc import Callable
from functools import partial
from itertools import batched, islice

import numpy as np
import torch
from allennlp.common import Params
from allennlp.data import Vocabulary, allennlp_collate
from allennlp.models import Model
from cws_common import create_argument_parser
from measuring import measure_cpu_seconds, print_row

from pas_gan import Segmenter
from pas_gan.bundled import TRAINING_CONFIG
from pas_gan.cws.components.segmenter.readers import get_codes
from pas_gan.cws.inference.crf import Lattice
from pas_gan.cws.text.characters import BLANK, from_codes
from pas_gan.plugin import CwsBmesReader


def train_batch(model: Model, optimizer: torch.optim.Optimizer, batch: dict) -> None:
    optimizer.zero_grad()
    model(**batch)["loss"].backward()
    optimizer.step()


def decode_tags(transitions: torch.Tensor, batch: dict) -> np.ndarray:
    emissions, lengths = batch["scores"].detach().double().numpy(), batch["mask"].sum(dim=1).numpy()
    return Lattice(emissions, transitions.detach().double().numpy(), lengths).decode_tags()


def compare_speed(name: str, batches: list[dict], stock: Callable, own: Callable) -> None:
    character_count = sum(int(batch["mask"].sum()) for batch in batches)
    stock_seconds = measure_cpu_seconds(lambda: list(map(stock, batches)))
    own_seconds = measure_cpu_seconds(lambda: list(map(own, batches)))
    rates = (f"{character_count / seconds:,.0f}" for seconds in (stock_seconds, own_seconds))
    print_row(name, *rates, stock_seconds / own_seconds)


def main() -> None:
    data = create_argument_parser(__doc__).parse_args().data
    torch.set_num_threads(1)
    instances = list(islice(CwsBmesReader().read(data / "pku/train.txt.gz"), 640))
    instances.sort(key=lambda instance: len(instance["tokens"]))
    vocab = Vocabulary.from_instances(instances, tokens_to_add={"labels": list("BMES")})
    stock, own = (
        Model.from_params(Params.from_file(TRAINING_CONFIG / name)["model"], vocab=vocab)
        for name in ("cws_crf_tagger.jsonnet", "cws_gcnn.jsonnet")
    )
    for instance in instances:
        instance.index_fields(vocab)
    batches = [{"inputs": allennlp_collate(list(chunk))} for chunk in batched(instances, 64)]
    for batch in batches:
        codes = get_codes(batch["inputs"]["tokens"])
        batch["mask"], batch["tags"] = codes != BLANK, batch["inputs"]["tags"]
        batch["scores"] = torch.randn(*codes.shape, 4, requires_grad=True)
        batch["text"] = [from_codes(row).rstrip("\0") for row in codes.numpy()]

    print_row("characters per second", "AllenNLP", "pas_gan", "ratio")
    compare_speed(
        "CRF decoding",
        batches,
        lambda batch: stock.crf.viterbi_tags(batch["scores"], batch["mask"]),
        partial(decode_tags, own.crf.transitions),
    )
    compare_speed(
        "CRF loss and gradient",
        batches,
        lambda batch: stock.crf(batch["scores"], batch["tags"], batch["mask"]).backward(),
        lambda batch: own.crf(batch["scores"], batch["tags"], batch["mask"]).sum().backward(),
    )
    steps = [
        partial(train_batch, model, torch.optim.Adam(model.parameters())) for model in (stock, own)
    ]
    compare_speed(
        "training",
        batches,
        lambda batch: steps[0](batch["inputs"]),
        lambda batch: steps[1](batch["inputs"]),
    )
    stock.eval()
    segmenter = Segmenter(own.eval().as_teacher())
    with torch.no_grad():
        compare_speed(
            "prediction",
            batches,
            lambda batch: stock.make_output_human_readable(stock(batch["inputs"]["tokens"])),
            lambda batch: segmenter.cut_many(batch["text"]),
        )


if __name__ == "__main__":
    main()
