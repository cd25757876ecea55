"""Build the bundled `HashedDictionary` from jieba's dict.txt.

python recipes/cws_dictionary.py dict.txt -o pas_gan/bundled/zh/dictionary.model
"""

from argparse import ArgumentParser

from pas_gan.cws.dictionary.general import HashedDictionary, read_dictionary

if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("words", help="a word, its frequency and its tag on each line")
    parser.add_argument("-o", "--output", required=True)
    args = parser.parse_args()
    HashedDictionary.from_entries(read_dictionary(args.words)).save(args.output)
