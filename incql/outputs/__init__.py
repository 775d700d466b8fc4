"""Writing files and tables, all or nothing."""
