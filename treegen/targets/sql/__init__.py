"""The SQL target, in every dialect."""
