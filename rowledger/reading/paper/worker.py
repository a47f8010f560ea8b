"""The process that reads one file, so that a file which exhausts time or memory, or crashes a library, ends only it.

The options are its argument, the file its standard input, and an `Outcome` its standard output.
"""

import os
import subprocess
import sys

from rowledger.errors import InputError
from rowledger.reading.paper.offline import IllegibleError, read_offline
from rowledger.reading.paper.options import PaperOptions
from rowledger.records import Invoice, Record


class Outcome(Record):
    invoices: tuple[Invoice, ...] = ()
    error: str = ""
    is_illegible: bool = False
    cpu_seconds: float = 0.0


def read_within_limits(data: bytes, options: PaperOptions) -> Outcome:
    """Raises InputError for what another try could mend, and returns what is true of the file."""
    one_thread = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS"), "1")
    try:
        finished = subprocess.run(
            [sys.executable, "-P", "-c", f"from {__name__} import main; main()", options.model_dump_json()],
            input=data,
            capture_output=True,
            timeout=options.max_seconds,
            env=os.environ | one_thread | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise InputError(f"reading took longer than max_seconds = {options.max_seconds:g}") from None
    if finished.returncode:
        last_words = finished.stderr.decode(errors="replace").strip().rpartition("\n")[2][:200]
        raise InputError(
            f"the file is broken, or needs more than max_memory_mb = {options.max_memory_mb}"
            f" ({last_words or f'exit status {finished.returncode}'})"
        )
    return Outcome.model_validate_json(finished.stdout)


def main() -> None:
    options = PaperOptions.model_validate_json(sys.argv[1])
    if sys.platform == "linux":
        import resource

        ceiling = resource.getrlimit(resource.RLIMIT_DATA)[1]
        limit = options.max_memory_mb * 2**20
        resource.setrlimit(resource.RLIMIT_DATA, (limit if ceiling < 0 else min(limit, ceiling), ceiling))
    try:
        outcome = Outcome(invoices=tuple(read_offline(sys.stdin.buffer.read(), options)))
    except InputError as error:
        outcome = Outcome(error=str(error), is_illegible=isinstance(error, IllegibleError))
    spent = os.times()
    sys.stdout.buffer.write(
        outcome.model_copy(update={"cpu_seconds": spent.user + spent.system}).model_dump_json().encode()
    )
