"""The public `Session`, which only delegates."""
