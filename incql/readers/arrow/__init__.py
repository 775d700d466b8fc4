"""Arrow data, in files or in memory."""
