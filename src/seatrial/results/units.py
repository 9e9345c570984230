"""Times and fractions, for tables and for people."""

from functools import lru_cache

from seatrial.kube.times import SECOND


def seconds(nanoseconds: int) -> float:
    """A number that JSON prints compactly: 0, 12.5."""
    return nanoseconds / SECOND if nanoseconds % SECOND else nanoseconds // SECOND


@lru_cache(maxsize=1 << 15)
def exact_seconds(nanoseconds: int) -> str:
    if not nanoseconds % SECOND:
        return str(nanoseconds // SECOND)
    whole, fraction = divmod(abs(nanoseconds), SECOND)
    return f"{'-' if nanoseconds < 0 else ''}{whole}.{fraction:09}".rstrip("0")


def moment(nanoseconds: int) -> str:
    """Exact, and as --at takes it: 1m15.25s."""
    text, rest = "-" * (nanoseconds < 0), abs(nanoseconds)
    for unit, size in (("d", 86400), ("h", 3600), ("m", 60)):
        whole, rest = divmod(rest, size * SECOND)
        text += f"{whole}{unit}" if whole else ""
    return f"{text}{exact_seconds(rest)}s" if rest or not text else text


def span(length: float) -> str:
    """Seconds, rounded for reading: 250ms, 12.5s, 2m5s, 3d4h."""
    if 0 < length < 0.9995:
        return f"{length * 1000:.3g}ms" if length >= 1e-6 else "<1us"
    if length < 59.95:
        return f"{length:.1f}".removesuffix(".0") + "s"
    if length < 3599.5:
        return _two_units(round(length), 60, "m", "s")
    if length < 86370:
        return _two_units(round(length / 60), 60, "h", "m")
    return _two_units(round(length / 3600), 24, "d", "h")


def percent(fraction: float) -> str:
    """Rounded, but never to 0% or 100% unless it is exactly that."""
    if 0 < fraction < 0.005:
        return "<1%"
    return ">99%" if 0.995 <= fraction < 1 else f"{fraction:.0%}"


def _two_units(count: int, ratio: int, large: str, small: str) -> str:
    whole, part = divmod(count, ratio)
    return f"{whole}{large}{part}{small}" if part else f"{whole}{large}"
