"""Objects that carry no event times: manifests, dumps and exports."""
