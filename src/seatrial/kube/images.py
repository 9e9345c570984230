"""Container images, as the scheduler counts them."""

from seatrial.kube.objects import Obj

TOO_SMALL_TO_MATTER = 23 << 20
ENOUGH_PER_CONTAINER = 1000 << 20


def tagged(image: str) -> str:
    return image if image.rfind(":") > image.rfind("/") else f"{image}:latest"


def sizes_by_name(listed: list[Obj]) -> dict[str, int]:
    """Of a node's `status.images`."""
    return {name: image.get("sizeBytes", 0) for image in reversed(listed) for name in image.get("names", ())}
