"""The pods without a node, and when each is tried again. Nothing here chooses a node or writes to the cluster."""
