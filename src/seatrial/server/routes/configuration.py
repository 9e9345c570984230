"""Replacing the whole scheduler configuration, and the draft of one that the page's Scheduler view holds."""

from collections.abc import Collection
from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field

from seatrial.base.errors import InputError
from seatrial.server.bodies import BODY, value_in
from seatrial.server.config_changes import changes, digest, editable, idle_edits, weights, with_weight
from seatrial.server.configuration import Reconfigure, located_in, whole_change
from seatrial.server.routes.exchange import Body, Cluster, answer, takes
from seatrial.server.session import Session

_LONGEST_DRAFT = 1 << 20


class ConfigDraft(BaseModel):
    text: str = Field(max_length=_LONGEST_DRAFT)
    weights: list[tuple[str, str, int]] = Field([], max_length=100)
    """A profile, a plugin and its new weight."""


def configuration_routes(session: Session, allowed_extenders: Collection[str]) -> APIRouter:
    router = APIRouter(tags=["scheduler"])

    def checked(body: bytes) -> Reconfigure:
        posted = value_in(body)
        with session.reading() as run, located_in(body):
            return whole_change(run, posted, allowed_extenders)

    @router.put("/schedulerconfiguration", openapi_extra=takes("A KubeSchedulerConfiguration."))
    def replace_scheduler_configuration(
        body: Body, cluster: Cluster = None, base: Annotated[str | None, Query(include_in_schema=False)] = None
    ) -> Response:
        """Restart the scheduler with every field of the body, and say what that changes and what has no effect."""
        with session.reading() as run:
            change, old = checked(body), run.config_of(cluster)
            new, runner = change.config, run.plan.runner
            if base not in (None, digest(old), digest(new)):
                message = "The configuration in use has changed since this draft was begun."
                return answer({"message": message, "reason": "Conflict"}, status=409)
            is_same = {digest(each) for each in (old, *map(run.config_of, run.clusters))} == {digest(new)}
            if not is_same:
                session.change(lambda _: change)
        return answer(
            {
                "result": "unchanged" if is_same else "configured",
                "changes": changes(old, new, runner),
                "warnings": [*change.warnings, *idle_edits(old, new, runner)],
                "digest": digest(new),
            }
        )

    @router.get("/views/scheduler", include_in_schema=False)
    def in_use(cluster: Cluster = None, known: str = "") -> Response:
        """It is asked at every change of the cluster, so the text comes only if its digest is not `known`."""
        with session.reading() as run:
            config = run.config_of(cluster)
        if (present := digest(config)) == known:
            return answer({"digest": present})
        text = bytes(answer(editable(config), "yaml").body).decode()
        return answer({"digest": present, "text": text, "profiles": weights(config)})

    @router.post("/views/draft", include_in_schema=False)
    def draft(given: ConfigDraft) -> Response:
        """The text with these weights, and all of its weights. A mistake is an ordinary answer while one types."""
        text, known = given.text, {}
        try:
            config = checked(text.encode(errors="replace")).config
            known = {"text": text, "profiles": weights(config)}
            for profile, plugin, weight in given.weights:
                text = with_weight(text, config, profile, plugin, weight)
            return answer(
                {"text": text, "profiles": weights(checked(text.encode()).config)} if given.weights else known
            )
        except InputError as error:
            return answer({**known, "mistake": str(error).removeprefix(f"{BODY}, ")})

    return router
