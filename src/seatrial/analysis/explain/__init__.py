"""Why a pod went where it did, and where a new one would go."""
