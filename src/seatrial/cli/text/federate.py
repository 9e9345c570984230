"""The line that `seatrial federate` prints for a write."""

import json
from collections.abc import Iterator
from typing import Any

_SHOWN_AT_CREATION = ("replicas", "minReplicas", "maxReplicas", "clusters")
_VALUE_WIDTH = 120


def write_line(entry: dict[str, Any]) -> str:
    """`TIME east: patch Deployment shop/web /scale spec.replicas=3`."""
    name = "/".join(filter(None, (entry["namespace"], entry["name"])))
    words = [entry["time"], f"{entry['cluster']}:", *["would"] * entry["dryRun"], entry["verb"], entry["kind"], name]
    if entry["subresource"]:
        words.append(f"/{entry['subresource']}")
    body = entry["body"] or {}
    if entry["verb"] == "create":
        spec = body.get("spec", {})
        body = {"spec": {field: spec[field] for field in _SHOWN_AT_CREATION if field in spec}}
    return " ".join([*words, *_assignments(body, "")])


def _assignments(fields: dict[str, Any], prefix: str) -> Iterator[str]:
    for name, value in fields.items():
        if isinstance(value, dict):
            yield from _assignments(value, f"{prefix}{name}.")
        elif prefix == "metadata.annotations." and value is not None:
            yield f"{prefix}{name}=..."
        else:
            text = _brief(name, value)
            yield f"{prefix}{name}={text[:_VALUE_WIDTH]}{'...' * (len(text) > _VALUE_WIDTH)}"


def _brief(name: str, value: Any) -> str:
    if name == "conditions" and value:
        return ",".join(str(each.get("reason")) for each in value)
    return json.dumps(value, separators=(",", ":"))
