"""Terminal output: progress bars, and messages in which control characters are escaped."""

import logging
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

# A task that finishes sooner shows no progress bar.
PROGRESS_DELAY_SECONDS = 1.0

_CONTROL_ESCAPES = {code: f"\\x{code:02x}" for code in [*range(0x20), *range(0x7F, 0xA0)]}


def escape_control_characters(text: str) -> str:
    """Replace C0 and C1 control characters, so that input text cannot send terminal commands."""
    return text.translate(_CONTROL_ESCAPES)


def escape_log_record(record: logging.LogRecord) -> bool:
    """A logging filter that escapes the control characters of every message."""
    record.msg, record.args = escape_control_characters(record.getMessage()), ()
    return True


def get_logger(name: str) -> logging.Logger:
    """Return a logger whose messages are escaped, whichever handler the application installs."""
    logger = logging.getLogger(name)
    logger.addFilter(escape_log_record)
    return logger


@contextmanager
def show_progress(
    total: int | None, unit: str, description: str = "", enabled: bool = True
) -> Iterator[Callable[[int], object]]:
    """Yield a function that advances a progress bar, which is drawn only on a terminal.

    The `unit` "B" means bytes.
    """
    if not (enabled and sys.stderr.isatty()):
        yield lambda amount: None
        return
    from tqdm import tqdm  # slow to import

    class ProgressBar(tqdm):
        monitor_interval = 0  # a monitor thread would prevent `--workers` from forking

    ProgressBar.set_lock(threading.RLock())  # the default lock starts a helper process
    with ProgressBar(
        desc=description,
        total=total,
        unit=unit,
        unit_scale=unit == "B",
        miniters=1,
        delay=PROGRESS_DELAY_SECONDS,
        leave=False,
    ) as bar:
        yield bar.update
