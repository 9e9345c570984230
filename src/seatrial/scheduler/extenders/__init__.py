"""HTTP extenders: services that filter, score, preempt and bind beside the plugins."""
