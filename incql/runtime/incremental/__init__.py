"""Runs that read only the files which are new or changed."""
