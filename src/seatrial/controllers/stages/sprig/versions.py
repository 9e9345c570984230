"""Semantic versions, and constraints on them. Mirrors sprig's semver.go."""

import re
from dataclasses import dataclass
from typing import Any

from seatrial.controllers.stages.go_template.values import Functions, Opaque

_LABEL = r"[0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*"
_VERSION = re.compile(rf"v?([0-9]+)(?:\.([0-9]+))?(?:\.([0-9]+))?(?:-({_LABEL}))?(\+{_LABEL})?")
_PATTERN = rf"v?([0-9xX*]+(?:\.[0-9xX*]+){{0,2}})(-{_LABEL})?(?:\+{_LABEL})?"
_TERM = re.compile(rf"(!=|>=|=>|<=|=<|~>|[=><~^]|)\s*+{_PATTERN}")
_TERMS = re.compile(rf"\s*{_TERM.pattern}(?:\s*[\s,]\s*+{_TERM.pattern})*+\s*")
_RANGE = re.compile(rf"(?P<low>{_PATTERN})\s+-\s+(?P<high>{_PATTERN})")
_LONGEST_CONSTRAINT = 4096
"""These patterns take quadratic time, and the watchdog cannot stop a match."""


@dataclass(frozen=True)
class _Version(Opaque):
    go_type = "*semver.Version"
    numbers: tuple[int, ...]
    prerelease: str
    build: str

    def __str__(self) -> str:
        return ".".join(map(str, self.numbers)) + (self.prerelease and "-" + self.prerelease) + self.build

    def order(self) -> tuple[Any, ...]:
        parts = [(0, int(each)) if each.isdigit() else (1, each) for each in self.prerelease.split(".")]
        return self.numbers, not self.prerelease, parts


def _version(text: str) -> _Version:
    match = _VERSION.fullmatch(text)
    if not match or any(re.fullmatch("0[0-9]+", each) for each in (match[4] or "").split(".")):
        raise ValueError(f"{text[:60]!r} is not a semantic version")
    return _Version(tuple(int(each or 0) for each in match.groups()[:3]), match[4] or "", match[5] or "")


def _meets(version: _Version, operator: str, pattern: str, prerelease: str) -> bool:
    parts = pattern.split(".")
    given = next((at for at, each in enumerate(parts) if each in "xX*"), len(parts))
    bound = _version(".".join([*parts[:given], "0", "0", "0"][:3]) + prerelease)
    ours, theirs = version.order(), bound.order()

    def shares(count: int) -> bool:
        return version.numbers[:count] == bound.numbers[:count]

    if operator in ("", "=") and given == 3:
        return ours == theirs
    if operator in ("", "=", "~", "~>"):
        return ours >= theirs and ((given in (0, 3) and not any(bound.numbers)) or shares(min(given, 2)))
    if operator == "^":
        return ours >= theirs and shares(1 if bound.numbers[0] or given == 1 else 2 if bound.numbers[1] else given or 3)
    if operator == "!=":
        return not shares(given or 3) or (given != 1 and version.prerelease != bound.prerelease)
    if operator == ">":
        return version.numbers[:given] > bound.numbers[:given] if given in (1, 2) else ours > theirs
    if operator in ("<=", "=<"):
        return ours <= theirs if given == 3 else version.numbers[: given or 2] <= bound.numbers[: given or 2]
    return (ours < theirs) == (operator == "<")


def _compare(constraint: str, text: str) -> bool:
    if len(constraint) > _LONGEST_CONSTRAINT:
        raise ValueError(f"a constraint may have up to {_LONGEST_CONSTRAINT} characters")
    version, results = _version(text), []
    for choice in _RANGE.sub(r">= \g<low>, <= \g<high>", constraint).split("||"):
        if not _TERMS.fullmatch(choice):
            raise ValueError(f"{choice[:60]!r} is not a constraint")
        terms = _TERM.findall(choice)
        met = [_meets(version, *term) for term in terms]
        results.append(all(met) and (not version.prerelease or any(term[2] for term in terms)))
    return any(results)


FUNCTIONS: Functions = {"semver": ("s", _version), "semverCompare": ("ss", _compare)}
