"""Read-only connections to databases, and their columns' types and values."""
