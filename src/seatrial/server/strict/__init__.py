"""What an API server refuses with strict field validation, beyond what any source is checked for."""
