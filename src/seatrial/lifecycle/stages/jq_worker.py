"""The program that runs libjq, which nothing can interrupt, and which aborts when memory runs out.

It reads lines of `[expression, input, seconds, bytes, most outputs]`, and answers each with a line. It is run by its
path, and imports nothing of seatrial's, so that it starts at once.
"""

import json
import resource
import signal
import sys
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from typing import Any

_OWN_BYTES = 64 << 20


def main() -> None:
    sys.path[:] = sys.argv[1:]
    import jq  # type: ignore[import-not-found,unused-ignore]

    compiled = lru_cache(maxsize=1024)(jq.compile)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    for line in sys.stdin:
        expression, text, seconds, size, most = json.loads(line)
        signal.setitimer(signal.ITIMER_PROF, seconds)
        with suppress(ValueError, OSError):  # A lower cap holds already, or the system has no such caps.
            resource.setrlimit(resource.RLIMIT_AS, (size + _OWN_BYTES, resource.getrlimit(resource.RLIMIT_AS)[1]))
        try:
            program = compiled(expression)
        except ValueError as error:
            print(json.dumps(str(error)), flush=True)
        else:
            print(json.dumps([] if text is None else _outputs(program, text, most)), flush=True)


def _outputs(program: Any, text: str, most: int) -> list[Any]:
    try:
        return list(islice(program.input_text(text), most + 1))
    except ValueError:
        return []


if __name__ == "__main__":
    main()
