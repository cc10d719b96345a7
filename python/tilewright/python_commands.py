"""What the commands that are written in Python share: their errors and exit codes."""

from __future__ import annotations

import argparse
import contextlib
import dataclasses
import json
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NoReturn

from tilewright.arguments import mistake
from tilewright.errors import Error, Problem, Refusal, RuleWarning


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise mistake("", message, "--help lists the arguments")


def tell(text: object, *_: Any) -> None:
    print(text, file=sys.stderr)


@contextlib.contextmanager
def telling_warnings() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.simplefilter("always", RuleWarning)
        warnings.showwarning = tell  # type: ignore[assignment]
        yield


def exit_code(command: Callable[[], int], words: Sequence[str], interrupted: str) -> int:
    """Runs `command`, and prints what goes wrong as the compiled commands do."""
    try:
        return command()
    except Error as error:
        code, problems = 1 if isinstance(error, Refusal) else 2, error.problems
    except KeyboardInterrupt:
        code, problems = 130, [Problem("interrupted", "", interrupted)]
    except MemoryError:
        code, problems = 1, [Problem("out-of-memory", "", "this machine ran out of memory")]
    except OSError as error:
        code, problems = 2, [Problem("write-failed", "", str(error))]
    tell("\n".join(map(str, problems)))
    if "--json" in words:
        print(json.dumps({"problems": list(map(dataclasses.asdict, problems))}, indent=2))
    return code
