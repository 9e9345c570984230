"""The units that a header, a cell or `--column` may name, in lower case."""

from typing import NamedTuple

from seatrial.kube.times import SECOND


class Unit(NamedTuple):
    name: str
    size: int
    """In millicores, bytes, thousandths of a GPU or nanoseconds."""


def _spelt(*units: tuple[str, int, str]) -> dict[str, Unit]:
    return {word: Unit(name, size) for name, size, words in units for word in words.split()}


CPU = _spelt(
    ("cores", 1000, "cores core cpus cpu vcpus vcpu"),
    ("millicores", 1, "millicores millicore millicpu millis milli mcores mcpu m"),
)
GPU = _spelt(("GPUs", 1000, "gpus gpu cards"), ("thousandths of a GPU", 1, "milli m"))
MEMORY = _spelt(
    ("bytes", 1, "bytes byte b"),
    *(
        unit
        for power, prefix in enumerate(("kilo", "mega", "giga", "tera"), 1)
        for unit in (
            (f"{prefix[0].upper()}iB", 1024**power, f"{prefix[0]}ib {prefix[0]}i"),
            (f"{prefix[0].upper()}B (10^{3 * power} bytes)", 1000**power, f"{prefix[0]}b {prefix[0]} {prefix}bytes"),
        )
    ),
)
TIME = _spelt(
    ("seconds", SECOND, "s sec secs second seconds"),
    ("minutes", 60 * SECOND, "min m mins minute minutes"),
    ("hours", 3600 * SECOND, "h hr hrs hour hours"),
    ("days", 86400 * SECOND, "d day days"),
    ("weeks", 7 * 86400 * SECOND, "w week weeks"),
    ("milliseconds", 10**6, "ms msec millis milliseconds"),
    ("microseconds", 10**3, "us \u00b5s \u03bcs usec micros microseconds"),
    ("nanoseconds", 1, "ns nanos nanoseconds"),
)
DATE_ORDERS = ("dmy", "mdy", "ymd")
SPREADSHEET_DAYS = "excel"
