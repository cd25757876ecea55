"""Build the bundled IDF table from the PKU training text and the general raw corpora.

python recipes/cws_idf.py pku/train.txt.gz general/raw_*.txt.gz -o pas_gan/bundled/zh/idf.model

Lines range from chat turns to paragraphs, so consecutive ones are joined into documents of similar
length. Each corpus is sampled down to one size, so that the largest genres do not dominate.
"""

import re
from argparse import ArgumentParser

from pas_gan import Segmenter
from pas_gan.cws.text.batch import batch_lines
from pas_gan.cws.text.corpus import read_raw_corpus

DOCUMENT_LENGTH = 300
MAX_DOCUMENTS_PER_CORPUS = 2500
MIN_DOCUMENT_FREQUENCY = 3

# The spaces of a segmented corpus, as opposed to those between Latin words.
_WORD_SEPARATOR = re.compile(r"(?<![!-~])\s+|\s+(?![!-~])")


def read_documents(path: str) -> list[str]:
    lines = (_WORD_SEPARATOR.sub("", line) for line in read_raw_corpus([path]))
    documents = list(map("\n".join, batch_lines(lines, DOCUMENT_LENGTH)))
    count = min(len(documents), MAX_DOCUMENTS_PER_CORPUS)
    return [documents[index * len(documents) // count] for index in range(count)]


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+", help="raw or segmented text files")
    parser.add_argument("-o", "--output", required=True)
    args = parser.parse_args()
    documents = [document for path in args.corpora for document in read_documents(path)]
    Segmenter.load().compute_idf(documents, MIN_DOCUMENT_FREQUENCY).save(args.output)
    print(f"{len(documents):,} documents, {sum(map(len, documents)):,} characters")
