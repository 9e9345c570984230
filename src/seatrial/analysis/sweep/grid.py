"""The axes of a sweep, read from what the user typed."""

import json
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple

from seatrial.base import limits
from seatrial.base.errors import InputError
from seatrial.sources.text.json_text import decoded
from seatrial.sources.text.yaml_text import yaml_documents

_NUMBER = r"-?(?:\d{1,18}(?:\.\d{1,9})?|\.\d{1,9})"
_RANGE = re.compile(rf"({_NUMBER})(x?)\.\.({_NUMBER})(x?)(?::({_NUMBER})x?)?", re.ASCII)
_AMOUNT = re.compile(rf"({_NUMBER})(x|%|)", re.ASCII)


class NodeCount(NamedTuple):
    amount: Fraction
    is_factor: bool

    def of(self, present: int) -> int:
        return max(rounded(self.amount * present), 1) if self.is_factor else int(self.amount)

    def __str__(self) -> str:
        return decimal(self.amount) + "x" * self.is_factor


OWN_NODES = NodeCount(Fraction(1), is_factor=True)


class ConfigSetting(NamedTuple):
    path: str
    values: list[Any]


@dataclass(frozen=True)
class Grid:
    """Runs are in the order of the fields, with the last changing fastest."""

    configs: Sequence[str | None]
    """None is the sources' own configuration, or the default."""
    settings: Sequence[ConfigSetting]
    nodes: Sequence[NodeCount]
    loads: Sequence[Fraction]
    seeds: Sequence[int]

    def __post_init__(self) -> None:
        axes = (self.configs, *(each.values for each in self.settings), self.nodes, self.loads, self.seeds)
        if (size := math.prod(map(len, axes))) > limits.SWEEP_RUNS.most:
            sizes = " x ".join(f"{len(axis):,}" for axis in axes if len(axis) > 1)
            text = f"the grid has {size:,} runs ({sizes}), over {limits.SWEEP_RUNS}"
            raise limits.SWEEP_RUNS.refusal(text, "use fewer values")


def rounded(value: Fraction) -> int:
    """Halves go up."""
    return (2 * value.numerator + value.denominator) // (2 * value.denominator)


def decimal(value: Fraction) -> str:
    return str(value.numerator) if value.denominator == 1 else f"{float(value):.11f}".rstrip("0")


def spelt(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def parse_nodes(texts: Sequence[str]) -> list[NodeCount]:
    counts = []
    for word in _words("--nodes", texts):
        amount, is_factor = _amount("--nodes", word, "counts or factors, like 10,20 or 0.5x,2x")
        if not is_factor and amount.denominator != 1:
            raise InputError(f"--nodes {word} is no whole number; for a factor, write {word}x")
        _check_size("--nodes", word, amount, limits.SWEEP_FACTOR if is_factor else limits.SWEEP_NODES)
        counts.append(NodeCount(amount, is_factor))
    return list(dict.fromkeys(counts)) or [OWN_NODES]


def parse_loads(texts: Sequence[str]) -> list[Fraction]:
    loads = []
    for word in _words("--load", texts):
        loads.append(_amount("--load", word, "factors, like 0.5,1,2")[0])
        _check_size("--load", word, loads[-1], limits.SWEEP_FACTOR)
    return list(dict.fromkeys(loads)) or [Fraction(1)]


def parse_seeds(text: str, first: int) -> list[int]:
    """One number is how many; a list or a range is the seeds themselves."""
    words = _words("--seeds", [text])
    if not all(re.fullmatch(r"-?\d{1,18}", word, re.ASCII) for word in words):
        raise InputError(f"--seeds takes a count like 5, or the seeds like 1,2,7 or 1..5, not {text!r:.60}")
    if "," in text or ".." in text:
        if first:
            raise InputError("--seeds lists the seeds themselves, so leave out --seed")
        return list(dict.fromkeys(map(int, words)))
    _check_size("--seeds", text, Fraction(words[0]), limits.SWEEP_RUNS)
    return list(range(first, first + int(words[0])))


def parse_settings(texts: Sequence[str]) -> list[ConfigSetting]:
    """A path that is given again gains values."""
    found: dict[str, dict[str, Any]] = {}
    for text in texts:
        path, _, listed = (part.strip() for part in text.partition("="))
        if not path or not listed.strip(", "):
            raise InputError(f"--set takes PATH=VALUE,VALUE, like NodeResourcesFit.weight=1,5, not {text!r:.80}")
        found.setdefault(path, {}).update((spelt(value), value) for value in _values(f"--set {path}", listed))
    return [ConfigSetting(path, list(values.values())) for path, values in found.items()]


def _values(flag: str, listed: str) -> list[Any]:
    if not set(listed).intersection("[{\"'"):
        listed = ", ".join(word for part in listed.split(",") if part.strip() for word in _expanded(flag, part.strip()))
    try:
        (document,) = yaml_documents(flag, f"values: [{listed}]".encode(errors="replace"))
        values: list[Any] = decoded(document.text)["values"]
    except (InputError, ValueError):
        raise InputError(f"{flag}: cannot read {listed!r:.80}; give YAML values with commas between them") from None
    if None in values:
        raise InputError(f"{flag}: a value is null; give the default value instead")
    return values


def _words(flag: str, texts: Sequence[str]) -> list[str]:
    words: list[str] = []
    for text in texts:
        if not (parts := [part for part in re.split(r"[,;\s]+", text.lower()) if part]):
            raise InputError(f"{flag} is empty; give values with commas between them")
        for part in parts:
            words += _expanded(flag, part)
            _check_count(flag, len(words))
    return words


def _expanded(flag: str, word: str) -> list[str]:
    """`10..30:10` is 10, 20 and 30."""
    if not (match := _RANGE.fullmatch(word)):
        return [word]
    low, high, step = Fraction(match[1]), Fraction(match[3]), Fraction(match[5] or 1)
    if step <= 0 or high < low:
        raise InputError(f"{flag} {word} holds no value; write LOW..HIGH or LOW..HIGH:STEP, like 10..50:10")
    _check_count(flag, count := (high - low) // step + 1)
    return [decimal(low + step * each) + (match[2] or match[4]) for each in range(count)]


def _amount(flag: str, word: str, wanted: str) -> tuple[Fraction, bool]:
    if not (match := _AMOUNT.fullmatch(word)):
        raise InputError(f"{flag} takes {wanted}, not {word!r:.60}")
    return Fraction(match[1]) / (100 if match[2] == "%" else 1), bool(match[2])


def _check_size(flag: str, word: str, amount: Fraction, limit: limits.Limit) -> None:
    if amount <= 0:
        raise InputError(f"{flag} {word} is out of range; it must be above 0")
    if amount > limit.most:
        raise limit.refusal(f"{flag} {word} is over {limit}", "give less")


def _check_count(flag: str, count: int) -> None:
    if count > limits.SWEEP_RUNS.most:
        raise limits.SWEEP_RUNS.refusal(f"{flag} makes {count:,} runs, over {limits.SWEEP_RUNS}", "use fewer values")
