"""The federated HPA controller on real API servers."""
