"""The actors that stand in for the kubelet, kube-controller-manager and KWOK.

Each sees only the store and the clock, and never the sources or the applier.
"""
