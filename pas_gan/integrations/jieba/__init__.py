"""jieba's interface on top of `Segmenter`, so that a jieba program changes only its imports.

    from pas_gan.integrations import jieba
    from pas_gan.integrations.jieba import analyse, posseg

All names, signatures and return types in this package are jieba's. The words are `Segmenter`'s.
"""

from pas_gan.integrations.jieba import analyse as analyse
from pas_gan.integrations.jieba import posseg as posseg
from pas_gan.integrations.jieba.tokenizer import Tokenizer as Tokenizer
from pas_gan.integrations.jieba.tokenizer import default_logger, dt

add_word = dt.add_word
cut = dt.cut
cut_for_search = dt.cut_for_search
del_word = dt.del_word
get_FREQ = dt.get_frequency
initialize = dt.initialize
lcut = dt.lcut
lcut_for_search = dt.lcut_for_search
load_userdict = dt.load_userdict
set_dictionary = dt.set_dictionary
suggest_freq = dt.suggest_freq
tokenize = dt.tokenize


def setLogLevel(log_level: int | str) -> None:
    default_logger.setLevel(log_level)


def enable_parallel(processnum: int | None = None) -> None:
    """Has no effect: a long text is already segmented in vectorised batches."""


def disable_parallel() -> None:
    """Has no effect, like `enable_parallel`."""
