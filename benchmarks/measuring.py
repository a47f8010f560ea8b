"""Runs a command, and measures it from outside."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median

import click
import psutil

SUITES = Path(__file__).resolve().parents[2] / "shared" / "bench"
ROWLEDGER = (sys.executable, "-m", "pipelines")


@dataclass(frozen=True)
class Measure:
    """`cpu` includes child processes and `own_cpu` does not. `megabytes` is the peak of the largest process."""

    cpu: float
    wall: float
    megabytes: float
    output: str
    own_cpu: float


def case_folder(name: str) -> Path:
    """A path, or the name of a shared suite."""
    for folder in (Path(name), SUITES / name):
        if (folder / "gold.jsonl").is_file():
            return folder
    raise click.BadParameter(f"{name} is no folder with a gold.jsonl")


def measure(*command: str | Path) -> Measure:
    started = time.monotonic()
    with tempfile.TemporaryFile("w+") as output:
        pid = subprocess.Popen(command, stdout=output, stderr=output).pid
        own_cpu = _own_cpu(pid)
        _, status, usage = os.wait4(pid, 0)
        output.seek(0)
        text = output.read()
    if status:
        raise click.ClickException(text)
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return Measure(usage.ru_utime + usage.ru_stime, time.monotonic() - started, megabytes, text, own_cpu)


def median_of(turns: Sequence[Measure]) -> Measure:
    """Of each figure by itself, with the first turn's output."""
    names = ("cpu", "wall", "megabytes", "own_cpu")
    return replace(turns[0], **{name: median(getattr(each, name) for each in turns) for name in names})


def _own_cpu(pid: int) -> float:
    """Linux keeps an ended process's time apart from its children's until it is reaped."""
    if sys.platform != "linux":
        return float("nan")
    os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)
    return sum(psutil.Process(pid).cpu_times()[:2])
