import logging
import os

import pytest
from hypothesis import settings

from tests.support import train_tiny_model

os.environ.setdefault("OMP_NUM_THREADS", "1")
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def isolate_cache(tmp_path_factory):
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(autouse=True)
def restore_logging():
    """`allennlp train` replaces the root logger's handlers with ones bound to a test's capture."""
    loggers = [logging.getLogger(), logging.getLogger("pas_gan")]
    saved_states = [(logger.level, logger.handlers[:]) for logger in loggers]
    yield
    for logger, (level, handlers) in zip(loggers, saved_states):
        logger.setLevel(level)
        logger.handlers = handlers


@pytest.fixture(scope="session")
def adversarial_run(tmp_path_factory):
    return train_tiny_model(tmp_path_factory.mktemp("pas_adv"), "pas_adv", "epochs=5")
