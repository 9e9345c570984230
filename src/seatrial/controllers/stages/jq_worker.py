"""The program that runs libjq, which nothing can interrupt, and which aborts when memory runs out.

It reads lines of `[expression, input, seconds, bytes, most outputs]`, and answers each with a line. It is run by its
path, and imports little, so that it starts at once.
"""

import json
import os
import sys
from functools import lru_cache
from itertools import islice
from typing import Any

_OWN_BYTES = 64 << 20


def main() -> None:
    sys.path[:] = sys.argv[1:]
    import jq  # type: ignore[import-not-found,unused-ignore]

    from seatrial.base import system

    compiled, cap = lru_cache(maxsize=1024)(jq.compile), lru_cache(maxsize=1)(system.cap_own_memory)
    system.crash_quietly()
    for line in sys.stdin:
        expression, text, seconds, size, most = json.loads(line)
        cap(size + _OWN_BYTES)
        with system.time_limit(seconds):
            try:
                program = compiled(expression)
            except ValueError as error:
                answer = json.dumps(str(error))
            else:
                answer = json.dumps([] if text is None else _outputs(program, text, most))
        print(answer, flush=True)


def _outputs(program: Any, text: str, most: int) -> list[Any]:
    try:
        return list(islice(program.input_text(text), most + 1))
    except ValueError:
        return []


if __name__ == "__main__":
    try:
        main()
    except MemoryError:
        os.abort()  # Python's own status for an error may be that of `time_limit`.
