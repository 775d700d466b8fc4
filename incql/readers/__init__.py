"""Find out what a file is, and describe the scan and the query that types it."""
