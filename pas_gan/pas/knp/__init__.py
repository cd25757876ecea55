"""KNP, the format of the Kyoto corpora: reader, writer, corpora and their gold annotations."""
