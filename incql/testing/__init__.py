"""IncQL in pytest."""
