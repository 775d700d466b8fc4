"""A session's methods that describe a table that has no rules yet."""

from incql.session.base import SessionBase


class Exploring(SessionBase):
    pass
