"""Pod templates: those in ControllerRevisions, what webhooks add to them, and whether a pod was made from one."""
