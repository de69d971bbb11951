"""Counts from rows that are in memory."""
