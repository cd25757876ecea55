"""Rebuild the bundled list of katakana words.

python recipes/ja_loanwords.py kwdlc/id/split_for_pas/train.id wac/id/train.id
"""

import sys

from pas_gan.io.output import open_output
from pas_gan.pas.knp.corpus import read_corpus
from pas_gan.pas.text.mecab import LOANWORD_LIST, collect_loanwords

if __name__ == "__main__":
    if not sys.argv[1:]:
        sys.exit(__doc__)
    with open_output(LOANWORD_LIST) as output:
        print(*collect_loanwords(read_corpus(sys.argv[1:])), sep="\n", file=output)
