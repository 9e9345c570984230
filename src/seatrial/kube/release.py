"""The Kubernetes release whose behaviour is built in."""

KUBERNETES_MINOR = "1.34"
