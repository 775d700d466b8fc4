"""Other tools' rule files, as assertions that keep each tool's meaning."""
