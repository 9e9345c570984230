"""The built-in kube-scheduler: every plugin sees all nodes at once, as arrays."""
