"""Counts from rows that stay in a database."""
