"""The public `Session`, and running scripts and starting projects with one."""
