"""Why pods go where they go."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from seatrial.server import annotations, explaining
from seatrial.server.applying.deleting import existing
from seatrial.server.applying.pastes import pasted_in
from seatrial.server.routes.exchange import Body, Cluster, answer, takes
from seatrial.server.session import Session


def explain_routes(session: Session) -> APIRouter:
    router = APIRouter(tags=["explain"])
    explainer = explaining.Explainer(session)

    @router.get("/explain")
    def explain_pod(pod: Annotated[str, Query(description="NAMESPACE/NAME")], cluster: Cluster = None) -> Response:
        """What `seatrial explain --pod -o json` prints, as of the present moment."""
        return answer(explainer.explain(pod, cluster))

    @router.post(
        "/explain",
        openapi_extra=takes("Pods, or workloads that stand for one of their pods. Others are not asked about."),
    )
    def explain_new_pods(body: Body, cluster: Cluster = None) -> Response:
        """Where each pod would go if it alone were created now. Nothing is created."""
        return answer(explaining.explain_new(session, pasted_in(body, None, session.namespace), cluster))

    @router.get("/results/{namespace}/{name}")
    def results(namespace: str, name: str, cluster: Cluster = None) -> Response:
        """A pod's result annotations, untrimmed."""
        key = f"{namespace}/{name}"
        if attempts := explaining.attempts_at(session, key, cluster):
            return answer(annotations.whole(attempts))
        with session.reading() as run:
            pod = existing(run.place(explaining.cluster_of(run, key, cluster)), "Pod", key)
        written = pod["metadata"].get("annotations", {})
        return answer({name: text for name, text in written.items() if name.startswith(annotations.PREFIX)})

    return router
