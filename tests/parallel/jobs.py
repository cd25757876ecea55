"""Jobs without a model, which a worker in another process can import."""

import os
import signal
from pathlib import Path

from pas_gan.io.table_output import format_header, format_rows
from pas_gan.parallel.job import Job


class TextLengthJob(Job):
    keeps_columns = True

    def format_header(self, columns):
        return format_header(columns, ["length"])

    def create_units(self, batches):
        return batches

    def process_unit(self, unit):
        return format_rows(
            [*row, len(text)] for row, text in zip(unit.get_rows(), unit.get_texts())
        )


class WorkerKillingJob(Job):
    """Copies its input, but kills the worker: always on "poison", and once on a file's path."""

    def create_units(self, batches):
        return (text for batch in batches for text in batch.get_texts())

    def process_unit(self, unit):
        if unit == "poison" or Path(unit).is_file():
            Path(unit).unlink(missing_ok=True)
            os.kill(os.getpid(), signal.SIGKILL)
        return unit
