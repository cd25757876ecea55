"""Japanese predicate-argument structure: who did what to whom."""
