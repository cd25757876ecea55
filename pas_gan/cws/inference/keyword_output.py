"""The output of `pas-gan keywords`, for each record or for each file."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

from pas_gan.cws.inference.keywords import KeywordExtractor
from pas_gan.cws.inference.segmenter import Segmenter
from pas_gan.cws.text.corpus import TaggedWord
from pas_gan.io.json_lines import format_output
from pas_gan.io.records import Batch, Source
from pas_gan.io.table_output import format_header, format_rows
from pas_gan.io.terminal import escape_control_characters
from pas_gan.parallel.job import Job

SUFFIXES_BY_FORMAT = {
    "text": ".keywords.txt",
    "jsonl": ".keywords.jsonl",
    "csv": ".keywords.csv",
    "xlsx": ".keywords.xlsx",
}
_TABLE_FORMATS = ("csv", "xlsx")
_WEIGHT_DECIMALS = 6


@dataclass
class KeywordJob(Job[Batch]):
    """Writes the first `keyword_count` keywords of each record: a line, an object or a row."""

    segmenter: Segmenter
    extractor: KeywordExtractor
    keyword_count: int
    output_format: str

    @property
    def keeps_columns(self) -> bool:
        return self.output_format in _TABLE_FORMATS

    def format_header(self, columns: Sequence[str]) -> str:
        if not self.keeps_columns:
            return ""
        return format_header(columns, ["keywords"], self.output_format)

    def create_units(self, batches: Iterator[Batch]) -> Iterator[Batch]:
        return batches

    def process_unit(self, unit: Batch) -> str:
        tagged_texts = self.segmenter.tag_many(unit.get_texts())
        results = [self._build_result(Counter(words)) for words in tagged_texts]
        if self.output_format == "jsonl":
            origins = (record.get_origin() for record in unit.iter_records())
            return "".join(format_output(origin | item) for origin, item in zip(origins, results))
        lines = [" ".join(result["keywords"]) for result in results]
        if self.output_format == "text":
            return "".join(line + "\n" for line in lines)
        rows = ([*row, line] for row, line in zip(unit.get_rows(), lines))
        return format_rows(rows, self.output_format)

    def count_words(self, batch: Batch) -> tuple[Source, Counter[TaggedWord]]:
        tagged_texts = self.segmenter.tag_many(batch.get_texts())
        return batch.source, Counter(chain.from_iterable(tagged_texts))

    def format_file_header(self) -> str:
        if not self.keeps_columns:
            return ""
        return format_header(["file", "keyword", "weight"], (), self.output_format)

    def format_file_result(self, name: str, word_counts: Mapping[TaggedWord, int]) -> str:
        """Format the keywords of a whole file. A table has one row for each keyword."""
        result = self._build_result(word_counts)
        if self.output_format == "jsonl":
            return format_output({"file": name} | result)
        if self.output_format == "text":
            return f"{escape_control_characters(name)}\t{' '.join(result['keywords'])}\n"
        rows = ((name, *pair) for pair in zip(result["keywords"], result["weights"]))
        return format_rows(rows, self.output_format)

    def _build_result(self, word_counts: Mapping[TaggedWord, int]) -> dict[str, Any]:
        keywords = self.extractor.rank_by_tfidf(word_counts)[: self.keyword_count]
        return {
            "keywords": [keyword.word for keyword in keywords],
            "weights": [round(keyword.weight, _WEIGHT_DECIMALS) for keyword in keywords],
        }
