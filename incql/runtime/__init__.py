"""Read, plan, run, and return the evidence."""
