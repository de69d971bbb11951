"""Count tables for the learner, from rows in memory, in a database or on Spark."""
