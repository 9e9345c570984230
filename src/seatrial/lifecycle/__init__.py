"""What kubelets and controllers do, as actors."""
