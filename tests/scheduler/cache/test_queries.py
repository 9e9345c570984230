"""A label that all of a chart's workloads share does not make each of them a candidate for every selector."""

from seatrial.kube import selectors
from tests.support.scenes import Run, avoiding, node, pod


def test_selectors_are_matched_in_proportion_to_the_workloads(monkeypatch):
    asked, accepts = [], selectors.Requirement.accepts
    monkeypatch.setattr(selectors.Requirement, "accepts", lambda *given: asked.append(1) or accepts(*given))

    def matches_for(count):
        asked.clear()
        labels = [{"instance": "shop", "name": f"w{number}"} for number in range(count)]
        pods = [pod(f"{own['name']}-{twin}", labels=own, affinity=avoiding(own)) for own in labels for twin in "ab"]
        assert Run([node("a", 200), node("b", 200), *pods]).counts["scheduled"] == 2 * count
        return len(asked)

    assert 0 < matches_for(60) < 5 * matches_for(15)
