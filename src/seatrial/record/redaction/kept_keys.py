"""What the user wants kept through redaction, and the keys that were taken out."""

import re
from collections import deque
from collections.abc import Iterable, Sequence
from fnmatch import translate

ANNOTATIONS, FIELDS = "annotations", "fields"
MOST_KEYS = 100
"""Of each of the two. The list then ends in `MORE`."""
MORE = "..."
_LONGEST_KEY = 320
_KEYS_SHOWN = 8
_FLAGS = {ANNOTATIONS: "--keep-annotation", FIELDS: "--keep-field"}

RemovedKeys = dict[str, tuple[str, ...]]


class KeptKeys:
    """Patterns are as in a shell, and `*` matches a slash too."""

    def __init__(self, annotations: Sequence[str] = (), fields: Sequence[str] = ()) -> None:
        self._patterns = {ANNOTATIONS: _compiled(annotations), FIELDS: _compiled(fields)}
        self._read: set[str] = set()
        self._removed: dict[str, dict[str, None]] = {ANNOTATIONS: {}, FIELDS: {}}
        self._listed: dict[str, dict[str, None]] = {ANNOTATIONS: {}, FIELDS: {}}
        self._news: deque[tuple[str, str]] = deque()

    def keep_annotations(self, keys: Iterable[str]) -> None:
        self._read.update(keys)

    def wants(self, place: str, key: str) -> bool:
        pattern = self._patterns[place]
        return (place == ANNOTATIONS and key in self._read) or bool(pattern and pattern.match(key))

    def note_removed(self, place: str, key: str) -> None:
        if key not in self._removed[place]:
            _added(self._removed[place], key)
            self.note_removed_before(place, (key,))

    def note_removed_before(self, place: str, keys: Iterable[str]) -> None:
        """What a source already lacks belongs in the notes, though no pattern can bring it back."""
        for key in keys if place in self._listed else ():
            if new := _added(self._listed[place], key):
                self._news.append((place, new))

    def removed(self) -> RemovedKeys:
        """In the order in which they were met."""
        return {place: tuple(keys) for place, keys in self._removed.items() if keys}

    def newly_removed(self) -> RemovedKeys:
        """For the notes: those since the last call."""
        news: RemovedKeys = {}
        while self._news:
            place, key = self._news.popleft()
            news[place] = (*news.get(place, ()), key)
        return news


def sentences_on(removed: RemovedKeys) -> list[str]:
    texts = []
    for place, keys in removed.items():
        rest = "many more" if MORE in keys else f"{len(keys) - _KEYS_SHOWN} more"
        listed = ", ".join(keys[:_KEYS_SHOWN]) + (f" and {rest}" if len(keys) > _KEYS_SHOWN else "")
        texts.append(f"Redaction took out these {place}: {listed}. {_FLAGS[place]} PATTERN keeps more.")
    return texts


def _added(keys: dict[str, None], key: str) -> str | None:
    key = key[:_LONGEST_KEY]
    if key not in keys and len(keys) >= MOST_KEYS:
        key = MORE
    if key in keys:
        return None
    keys[key] = None
    return key


def _compiled(patterns: Sequence[str]) -> re.Pattern[str] | None:
    return re.compile("|".join(map(translate, patterns))) if patterns else None
