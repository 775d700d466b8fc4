"""Bind assertions to a schema, lower them to filter and aggregate plans, fuse, and judge."""
