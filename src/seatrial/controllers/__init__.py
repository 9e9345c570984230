"""The actors that stand in for the kubelet, kube-controller-manager and KWOK.

Each sees only the store and the clock, and never the applier. A module names the upstream file that it mirrors;
a path without a project is one of Kubernetes.
"""
