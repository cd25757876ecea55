"""Concatenate the vectors of word2vec text files, after centring and rescaling each file.

    python recipes/ja_join_vectors.py chive.txt:64 narrow.txt:36 > vectors.txt

`FILE:N` takes a file's first N dimensions. A word that a file lacks gets that file's mean.
"""

import sys

import numpy as np

from pas_gan.io.files import read_lines
from pas_gan.io.output import open_output

# The standard deviation of the elements of each file's vectors.
SCALE = 0.3


def load_vectors(path: str, dimensions: int) -> dict[str, np.ndarray]:
    _, *lines = read_lines(path)
    words, rows = zip(*(line.split(" ", 1) for line in lines))
    vectors = np.loadtxt(rows)[:, :dimensions]
    vectors -= vectors.mean(0)
    return dict(zip(words, vectors * SCALE / vectors.std()))


def main(arguments: list[str]) -> None:
    sizes = [int(argument.rpartition(":")[2]) for argument in arguments]
    tables = [
        load_vectors(argument.rpartition(":")[0], size) for argument, size in zip(arguments, sizes)
    ]
    words = dict.fromkeys(word for table in tables for word in table)
    with open_output(None) as output:
        print(len(words), sum(sizes), file=output)
        for word in words:
            components = [table.get(word, np.zeros(size)) for table, size in zip(tables, sizes)]
            print(word, *(f"{value:.3f}" for value in np.concatenate(components)), file=output)


if __name__ == "__main__":
    main(sys.argv[1:])
