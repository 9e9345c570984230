"""Shorter forms of names that are drawn side by side, which keep the words that tell them apart."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

_WORD = re.compile(r"[-_./: ]*[^-_./: ]+|[-_./: ]+")
_GAP = re.compile(r"…[-_./: …]*")
_ENDS = (11, 9, 7)
"""For where even the fewest words are too long, the numbers of last characters to try."""


def short_forms(names: Sequence[str]) -> list[list[str]]:
    """For each name, ever shorter texts that no other name has, beginning with the name itself.

    GKE's nodes differ at their end and EKS's near their start, so no fixed part of a name can go.
    """
    words = {name: _WORD.findall(name) for name in names}
    shared = Counter(place for each in words.values() for place in enumerate(each))
    forms = {name: [*_forms(each, shared), *(f"…{name[-size:]}" for size in _ENDS)] for name, each in words.items()}
    uses = Counter(form for each in forms.values() for form in set(each))
    chosen = [[name] for name in names]
    for own in chosen:
        for form in forms[own[0]]:
            if uses[form] == 1 and len(form) < len(own[-1]):
                own.append(form)
    return chosen


def _forms(words: list[str], shared: Counter[tuple[int, str]]) -> Iterator[str]:
    """The commonest words go first. Of equals, those of a domain do, from its end, and then those at the start."""
    domain = next((index for index, word in enumerate(words) if word[0] == "."), len(words))

    def rank(index: int) -> tuple[int, int]:
        return -shared[index, words[index]], -index if index >= domain else index

    kept = list(words)
    for index in sorted(range(len(words)), key=rank)[:-1]:
        kept[index] = "…"
        yield _GAP.sub("…", "".join(kept))
