"""Parse scripts with `grammar/incql.lark`, and interpret them through a session's API."""
