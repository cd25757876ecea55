"""The misses and index size of search mode, and the F1 of the tags, beside jieba if installed.

python benchmarks/cws_search_and_tags.py DATA --split train

Each annotated entity is a query for its text. The query is segmented in isolation, and is a *miss*
unless all of its words are search tokens of the text. A *false hit* is a text that has all of the
words but not the query's string. The index size is the sum of each text's distinct tokens.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from cws_common import BatchSegmenter, create_argument_parser
from measuring import print_row

from pas_gan import Segmenter
from pas_gan.cws.evaluation import compute_word_spans
from pas_gan.cws.text.corpus import (
    PERSON_TAG,
    SURNAME_TAG,
    TaggedWord,
    mark_surnames,
    read_tagged_corpus,
)
from pas_gan.io.files import read_lines

HELD_OUT_SPLITS = {"products": "dev", "weibo": "dev", "msra": "test"}
# The PKU equivalent of each jieba-specific tag.
JIEBA_TAGS = {"x": "w", "eng": "nx", "nrt": "nr", "nrfg": "nr", "mq": "m", "df": "d"}
JIEBA_TAGS |= {tag: tag[0] for tag in "uj ul uz ug ud uv rr rz vi vq".split()}  # noqa: SIM905


class SearchCounts(NamedTuple):
    misses: int
    false_hits: int
    tokens: int


def read_queries(path: Path, max_texts: int) -> tuple[list[str], dict[str, set[int]]]:
    """Return evenly sampled texts, and the indices of the texts that each entity annotates."""
    records = list(map(json.loads, read_lines(path)))
    records = records[:: -(-len(records) // max_texts)]
    relevant = defaultdict(set)
    for index, record in enumerate(records):
        for start, end, _ in record["entities"]:
            relevant[record["text"][start:end]].add(index)
    return [record["text"] for record in records], relevant


def count_search_errors(
    cut_queries: BatchSegmenter,
    cut_texts: BatchSegmenter,
    texts: list[str],
    relevant: dict[str, set[int]],
) -> SearchCounts:
    postings = defaultdict(set)
    for index, tokens in enumerate(cut_texts(texts)):
        for token in tokens:
            postings[token].add(index)
    misses = false_hits = 0
    for query, words in zip(relevant, cut_queries(list(relevant))):
        hits = set.intersection(*(postings[word] for word in words)) if words else set()
        misses += len(relevant[query] - hits)
        false_hits += sum(query not in texts[index] for index in hits)
    return SearchCounts(misses, false_hits, sum(map(len, postings.values())))


def cut_without_whitespace(cut: Callable[[str], list[str]], texts: list[str]) -> list[list[str]]:
    return [list(filter(str.strip, cut(text))) for text in texts]


def load_tools() -> dict[str, tuple[BatchSegmenter, BatchSegmenter]]:
    """Return each tool's functions for queries and for texts. The first tool is the baseline."""
    tools: dict[str, tuple[BatchSegmenter, BatchSegmenter]] = {}
    if find_spec("jieba"):
        import jieba

        tools["jieba"] = (
            partial(cut_without_whitespace, jieba.lcut),
            partial(cut_without_whitespace, jieba.lcut_for_search),
        )
    cut_many = Segmenter.load().cut_many
    for mode in ("search", "search_characters"):
        tools[mode] = cut_many, partial(cut_many, mode=mode)
    return tools


def print_search_table(data: Path, split_type: str, max_texts: int) -> None:
    tools = load_tools()
    print_row("", "", "missed (%)", "relative misses", "relative tokens", "false hits")
    for corpus, held_out_split in HELD_OUT_SPLITS.items():
        split = "train" if split_type == "train" else held_out_split
        path = data / "entities" / f"{corpus}_{split}.jsonl.gz"
        texts, relevant = read_queries(path, max_texts)
        pair_count = sum(map(len, relevant.values()))
        results = {name: count_search_errors(*tools[name], texts, relevant) for name in tools}
        baseline = next(iter(results.values()))
        for name, (misses, false_hits, tokens) in results.items():
            ratios = misses / baseline.misses, tokens / baseline.tokens
            print_row(f"{corpus} {split}", name, 100 * misses / pair_count, *ratios, false_hits)


def merge_names(sentence: Sequence[TaggedWord]) -> list[TaggedWord]:
    merged, surname = [], ""
    for (word, _), tag in zip(sentence, mark_surnames(sentence)):
        if tag == SURNAME_TAG:
            surname = word
        else:
            merged.append((surname + word, PERSON_TAG if surname else tag))
            surname = ""
    return merged


def compute_tag_scores(
    tag: Callable[[str], list[TaggedWord]], sentences: list[list[TaggedWord]]
) -> tuple[float, float]:
    """Return the F1 of the words, and of the (word, tag) pairs."""
    total = correct_words = correct_pairs = 0
    for sentence in sentences:
        expected, predicted = (
            dict(
                zip(
                    compute_word_spans([word for word, _ in pairs]),
                    (tag.lower() for _, tag in pairs),
                )
            )
            for pairs in (sentence, tag("".join(word for word, _ in sentence)))
        )
        total += len(expected) + len(predicted)
        correct_words += len(expected.keys() & predicted.keys())
        correct_pairs += len(expected.items() & predicted.items())
    return 200 * correct_words / total, 200 * correct_pairs / total


def tag_with_jieba(posseg: Callable, text: str) -> list[TaggedWord]:
    return [(word, JIEBA_TAGS.get(tag, tag)) for word, tag in posseg(text)]


def print_tag_table(data: Path) -> None:
    taggers = {"pas_gan": Segmenter.load().tag}
    if find_spec("jieba"):
        import jieba.posseg

        taggers["jieba.posseg"] = partial(tag_with_jieba, jieba.posseg.cut)

    print_row("", "word F1", "word and tag F1")
    tagged = list(map(merge_names, read_tagged_corpus(data / "pku" / "dev_pos.txt")))
    for name, tag in taggers.items():
        print_row(name, *compute_tag_scores(tag, tagged))


if __name__ == "__main__":
    parser = create_argument_parser(__doc__)
    parser.add_argument("--split", choices=["train", "held-out"], default="held-out")
    parser.add_argument("--max-texts", type=int, default=4000)
    args = parser.parse_args()
    print_search_table(args.data, args.split, args.max_texts)
    print_tag_table(args.data)
