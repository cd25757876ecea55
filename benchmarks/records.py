"""CPU time and memory of reading text from a table, compared with plain lines.

python benchmarks/records.py DATA [--megabytes 100]

The baseline is the standard `csv` reader's time over the table, plus that of `segment` over the
same texts as plain lines. One cell in twenty contains a comma and a line break.
"""

import csv
import json
import sys
import tempfile
from pathlib import Path

from cws_common import create_argument_parser, sample_raw_lines
from measuring import PAS_GAN, ResourceUsage, measure_command, print_row, write_lines

COLUMNS = ["id", "date", "stars", "text"]
CSV_READER_SCRIPT = """
import csv, sys
for row in csv.reader(open(sys.argv[1], encoding="utf-8", newline="")): pass
"""


def write_files(data: Path, megabytes: float, directory: Path) -> int:
    """Write the same texts as CSV, JSON Lines and plain lines. Return the row count."""
    rows = []
    with open(directory / "in.csv", "w", encoding="utf-8", newline="") as table:
        writer = csv.writer(table)
        writer.writerow(COLUMNS)
        for number, line in enumerate(sample_raw_lines(data, megabytes)):
            text = line if number % 20 else f"{line[:9]},\n{line[9:]}"
            rows.append([number, "2024-03-15", number % 5 + 1, text])
            writer.writerow(rows[-1])
            if number % 100 == 0 and table.tell() >= megabytes * 1e6:
                break
    objects = (json.dumps(dict(zip(COLUMNS, row)), ensure_ascii=False) for row in rows)
    write_lines(objects, directory / "in.jsonl")
    write_lines((str(row[-1]).replace("\n", " ") for row in rows), directory / "in.txt")
    return len(rows)


def measure_best_run(*command: object) -> ResourceUsage:
    return min(measure_command(command) for _ in range(3))


def measure_formats(data: Path, megabytes: float, directory: Path) -> None:
    row_count = write_files(data, megabytes, directory)
    segment = [*PAS_GAN, "segment"]
    reader = measure_best_run(sys.executable, "-c", CSV_READER_SCRIPT, directory / "in.csv")
    plain = measure_best_run(*segment, directory / "in.txt")
    costs = {
        "The standard `csv` reader": reader,
        "`segment`, plain lines": plain,
        "`segment`, CSV": measure_best_run(*segment, directory / "in.csv", "--column", "text"),
        "`segment`, CSV in and out": measure_best_run(
            *segment, directory / "in.csv", "--column", "text", "--format", "csv"
        ),
        "`segment`, JSON Lines": measure_best_run(
            *segment, directory / "in.jsonl", "--column", "text"
        ),
    }
    print_row(
        f"{megabytes:g} MB, {row_count:,} rows", "CPU seconds", "Ratio to baseline", "Peak MB"
    )
    for name, cost in costs.items():
        print_row(
            name,
            cost.cpu_seconds,
            cost.cpu_seconds / (reader.cpu_seconds + plain.cpu_seconds),
            round(cost.peak_megabytes),
        )


if __name__ == "__main__":
    parser = create_argument_parser(__doc__)
    parser.add_argument("--megabytes", type=float, default=100)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        for size in (args.megabytes / 10, args.megabytes):
            measure_formats(args.data, size, Path(directory))
