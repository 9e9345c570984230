"""Which field of a scheduler configuration a mistake is in, so that its line can be named."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from seatrial.errors import InputError
from seatrial.kube.objects import Obj
from seatrial.kube.rules import INT32_MAX, check_range


class NamedEntry(NamedTuple):
    """The last entry of a list that has this name. Unlike an index, that holds after other entries were dropped."""

    name: str


Step = str | int | NamedEntry


class Misconfigured(InputError):
    def __init__(self, text: str, *path: Step) -> None:
        super().__init__(text)
        self.path = path

    @property
    def steps(self) -> list[str | int]:
        """The path, once `written_path` has made its names indexes."""
        return [step for step in self.path if not isinstance(step, NamedEntry)]


@contextmanager
def at(*steps: Step, saying: str = "") -> Iterator[None]:
    """A mistake that is found inside is in, or under, this field. `saying` goes before its text."""
    try:
        yield
    except InputError as error:
        below = error.path if isinstance(error, Misconfigured) else ()
        raise Misconfigured(f"{saying}{error}", *steps, *below) from None


def check_field(owner: Obj, key: str, least: int, most: int = INT32_MAX, *, prefix: str = "") -> None:
    with at(key):
        check_range(prefix + key, owner.get(key), least, most)


def written_path(document: Obj, path: tuple[Step, ...]) -> list[str | int]:
    """The keys and indexes, as far as the document has them."""
    steps: list[str | int] = []
    value: Any = document
    for step in path:
        keys = dict(enumerate(value)) if isinstance(value, list) else value if isinstance(value, dict) else {}
        if isinstance(step, NamedEntry):
            found = [key for key, each in keys.items() if isinstance(each, dict) and each.get("name", "") == step.name]
        else:
            found = [step] if step in keys else []
        if not found:
            break
        steps.append(found[-1])
        value = keys[found[-1]]
    return steps
