"""Known violations: those that a team has recorded, and that no longer fail a check."""
