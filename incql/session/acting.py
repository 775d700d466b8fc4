"""A session's methods that split, route and write rows."""

from incql.session.base import SessionBase


class Acting(SessionBase):
    pass
