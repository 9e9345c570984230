"""The ledgers of several clusters as one, in which every pod and node has a cluster."""

from array import array
from collections.abc import Mapping

import numpy as np

from seatrial.results.allocation import Ints
from seatrial.results.ledger import NEVER, Ledger, Preemption, ResourceLog


def merged(ledgers: Mapping[str, Ledger]) -> Ledger:
    """Pods are in order of arrival, and within an instant in the order of their clusters.

    Replicas and nominations are left out.
    """
    whole = Ledger()
    whole.clusters = list(ledgers)
    rows = _merge_pods(whole, ledgers)
    for number, ledger in enumerate(ledgers.values()):
        first_node = len(whole.node_names)
        whole.node_names += ledger.node_names
        whole.node_clusters += [number] * len(ledger.node_names)
        whole.node_labels += [(time, first_node + node, labels) for time, node, labels in ledger.node_labels]
        _extend(whole.requested, ledger.requested, first_node, rows)
        _extend(whole.allocatable, ledger.allocatable, first_node, rows)
        whole.bindings += ledger.bindings
        whole.preemptions += _renumbered(ledger.preemptions, rows)
        whole.recorded_preemptions += _renumbered(ledger.recorded_preemptions, rows)
        whole.displaced.update(rows[list(ledger.displaced)].tolist())
        rows = rows[len(ledger.pods.name) :]
    return whole


def _merge_pods(whole: Ledger, ledgers: Mapping[str, Ledger]) -> Ints:
    """Gives the new row of each pod, cluster after cluster."""
    created = np.concatenate([np.array(ledger.pods.created, np.int64) for ledger in ledgers.values()])
    order = np.argsort(created, kind="stable").tolist()
    for name, column in vars(whole.pods).items():
        cells = [
            cell
            for cluster, ledger in ledgers.items()
            for cell in ([cluster] * len(ledger.pods.name) if name == "cluster" else getattr(ledger.pods, name))
        ]
        column.extend(map(cells.__getitem__, order))
    return np.argsort(order)


def _renumbered(preemptions: list[Preemption], rows: Ints) -> list[Preemption]:
    return [
        Preemption(time, int(rows[victim]), node, NEVER if preemptor == NEVER else int(rows[preemptor]))
        for time, victim, node, preemptor in preemptions
    ]


def _extend(whole: ResourceLog, log: ResourceLog, first_node: int, rows: Ints) -> None:
    bundles = np.array([whole.number(amounts) for amounts in log.bundles], np.int64)
    whole.time += log.time
    whole.sign += log.sign
    whole.node += array("i", (np.array(log.node, np.int64) + first_node).tolist())
    whole.bundle += array("i", bundles[np.array(log.bundle, np.int64)].tolist())
    whole.pod += array("i", np.append(rows, NEVER)[np.array(log.pod, np.int64)].tolist())
