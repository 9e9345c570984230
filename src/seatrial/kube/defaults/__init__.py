"""Defaults and admission, kind by kind: what kube-apiserver fills in or refuses when an object is created.

The table of kinds names these functions, so nothing here may import it.
"""
