import pytest

from pas_gan.bundled import FIXTURES
from pas_gan.cws.text.corpus import read_raw_corpus, read_segmented_corpus


@pytest.fixture(scope="session")
def news():
    return list(read_segmented_corpus(FIXTURES / "cws" / "news_train.txt"))


@pytest.fixture(scope="session")
def garden():
    return list(read_raw_corpus([FIXTURES / "cws" / "garden_raw.txt"]))
