"""A first suite for some tables: proposed from their profiles, then tried on the tables."""
