"""A profile says which plugins run at each extension point. Mirrors pkg/scheduler/apis/config/types.go."""

from msgspec import Struct

from seatrial.kube.objects import Obj

EXTENSION_POINTS = (
    *("preEnqueue", "queueSort"),
    *("preFilter", "filter", "postFilter", "preScore", "score"),
    *("reserve", "permit", "preBind", "bind", "postBind"),
)


class ProfileConfig(Struct, frozen=True):
    name: str
    percentage_of_nodes_to_score: int
    """0 means adaptive."""
    plugins: dict[str, tuple[str, ...]]
    """The plugins at every extension point (`preFilter`, `score`, ...), in the order in which they run."""
    weights: dict[str, int]
    args: dict[str, Obj]
    """Validated arguments with their defaults, spelt as in the v1 file, for each plugin that takes any."""
    stand_in: "ProfileConfig | None" = None
    """Of a user's binary: what the built-in scheduler runs beside it, with defaults for what 1.34 would refuse."""
