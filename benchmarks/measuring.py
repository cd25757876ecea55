"""Timing and table output for all benchmarks."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

PAS_GAN = [sys.executable, "-m", "pas_gan"]


class ResourceUsage(NamedTuple):
    cpu_seconds: float
    wall_seconds: float
    peak_megabytes: float


def measure_command(command: Sequence[object]) -> ResourceUsage:
    """Run `command` under GNU time: a direct child would inherit this process's peak memory."""
    timed = ["/usr/bin/time", "-f", "%U %S %e %M", *map(str, command)]
    result = subprocess.run(timed, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True)
    user_seconds, system_seconds, wall_seconds, kilobytes = map(float, result.stderr.split()[-4:])
    return ResourceUsage(user_seconds + system_seconds, wall_seconds, kilobytes / 1024)


def measure_cpu_seconds(function: Callable[[], object], repeats: int = 3) -> float:
    """Return the minimum CPU time of `repeats` calls, which depends little on machine load."""
    timings = []
    for _ in range(repeats):
        start_time = time.process_time()
        function()
        timings.append(time.process_time() - start_time)
    return min(timings)


def write_lines(lines: Iterable[str], path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "w", encoding="utf-8") as stream:
        stream.writelines(line + "\n" for line in lines)
    return path


def print_row(*cells: object) -> None:
    """Print one row of a Markdown table."""
    texts = (f"{cell:,.2f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("|", " | ".join(texts), "|", flush=True)
