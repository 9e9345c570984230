"""The HorizontalPodAutoscaler, the load that drives it, and both across clusters."""
