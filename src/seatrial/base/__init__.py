"""What every package may use: errors, warnings, limits, seeded draws and the calls that differ by operating system.

Nothing here knows of Kubernetes.
"""
