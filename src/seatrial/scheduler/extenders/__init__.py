"""HTTP services that filter, score, preempt and bind. Nothing else in the scheduler may use the network."""
