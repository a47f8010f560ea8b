"""Runs inside the sandbox. It reads its set-up and then code as JSON lines, and answers each step with one."""

import ast
import io
import json
import os
import resource
import sys
from contextlib import redirect_stderr, redirect_stdout
from typing import Any, NoReturn

_MOST_PRINTED = 8_000


class _Finished(BaseException):
    """Not an Exception, so that the code's own handlers let it through."""


class _Printed(io.StringIO):
    def write(self, text: str) -> int:
        room = _MOST_PRINTED - self.tell()
        if room >= 0:
            super().write(text if len(text) <= room else f"{text[:room]}\n[the rest is cut off]")
        return len(text)


def final_answer(answer: object) -> NoReturn:
    raise _Finished(answer)


def _run(code: str, names: dict[str, Any]) -> dict[str, Any]:
    printed, result = _Printed(), dict[str, Any]()
    try:
        with redirect_stdout(printed), redirect_stderr(printed):
            block = ast.parse(code)
            last = block.body.pop() if block.body and isinstance(block.body[-1], ast.Expr) else None
            exec(compile(block, "<step>", "exec"), names)
            if isinstance(last, ast.Expr):
                result["value"] = str(eval(compile(ast.Expression(last.value), "<step>", "eval"), names))[
                    :_MOST_PRINTED
                ]
    except _Finished as finished:
        result = {"value": finished.args[0], "is_final": True}
    except BaseException as error:
        result = {"error": f"{type(error).__name__}: {error}"[:_MOST_PRINTED]}
    return result | {"printed": printed.getvalue()}


def _encode(result: dict[str, Any]) -> bytes:
    try:
        # numpy's integers are not int.
        text = json.dumps(result, default=lambda value: value.item(), ensure_ascii=False)
    except (AttributeError, TypeError, ValueError):
        text = json.dumps({"error": "final_answer takes only dicts, lists, strings and numbers"})
    return text.encode(errors="replace") + b"\n"


def main() -> None:
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # A solver's own output must not mix with the replies.
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(nowhere, 1)
    os.environ.update(POLARS_MAX_THREADS="1", OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")
    setup = json.loads(requests.readline())
    if sys.platform == "linux":
        for limit, most in ((resource.RLIMIT_DATA, setup["memory_mb"] * 2**20), (resource.RLIMIT_STACK, 2**23)):
            resource.setrlimit(limit, (most, most))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    from rowledger.agents.toolkit import namespace

    names = (namespace(setup["data"]) if setup["data"] else {}) | {"final_answer": final_answer}
    for line in requests:
        replies.write(_encode(_run(json.loads(line), names)))
        replies.flush()


if __name__ == "__main__":
    main()
