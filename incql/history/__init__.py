"""The store of runs: recording them, recalling their metrics, and what changed between them."""
