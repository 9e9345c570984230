"""Times and amounts, for tables and for people."""

from seatrial.kube.times import SECOND

_BYTE_UNITS = ("B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB")


def seconds(nanoseconds: int) -> float:
    """A number that JSON prints compactly: 0, 12.5."""
    return nanoseconds / SECOND if nanoseconds % SECOND else nanoseconds // SECOND


def exact_seconds(nanoseconds: int) -> str:
    whole, fraction = divmod(abs(nanoseconds), SECOND)
    text = f"{whole}.{fraction:09}".rstrip("0") if fraction else str(whole)
    return "-" + text if nanoseconds < 0 else text


def span(length: float) -> str:
    """Seconds, rounded for reading: 250ms, 12.5s, 2m5s, 3d4h."""
    if 0 < length < 0.9995:
        return f"{length * 1000:.3g}ms" if length >= 1e-6 else "<1us"
    if length < 59.95:
        return f"{length:.1f}".removesuffix(".0") + "s"
    for large, small, size, ratio in (("m", "s", 1, 60), ("h", "m", 60, 60)):
        whole, part = divmod(round(length / size), ratio)
        if whole < (60 if large == "m" else 24):
            return f"{whole}{large}" + (f"{part}{small}" if part else "")
    days, hours = divmod(round(length / 3600), 24)
    return f"{days}d" + (f"{hours}h" if hours else "")


def percent(fraction: float) -> str:
    """Rounded, but never to 0% or 100% unless it is exactly that."""
    if 0 < fraction < 0.005:
        return "<1%"
    return ">99%" if 0.995 <= fraction < 1 else f"{fraction:.0%}"


def amount(resource: str, size: float) -> str:
    if resource == "cpu":
        return f"{size / 1000:,.2f}".rstrip("0").rstrip(".") + (" core" if size == 1000 else " cores")
    if resource not in ("memory", "ephemeral-storage") and not resource.startswith("hugepages-"):
        return f"{size:,.0f}"
    power = min(max(int(size).bit_length() - 1, 0) // 10, len(_BYTE_UNITS) - 1)
    return f"{size / 1024**power:,.1f}".removesuffix(".0") + " " + _BYTE_UNITS[power]
