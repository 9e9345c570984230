"""The node lifecycle controller: taints by condition, and what becomes of the pods of a node that fails or goes."""
