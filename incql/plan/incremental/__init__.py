"""Which parts of a plan can be measured file by file, and the keys of their states."""
