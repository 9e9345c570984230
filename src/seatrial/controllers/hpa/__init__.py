"""The HorizontalPodAutoscaler controller of one cluster, and the Loads and usage that give it metrics."""
