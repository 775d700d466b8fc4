"""A session's methods that reach an engine's own tables."""

from incql.session.base import SessionBase


class Native(SessionBase):
    pass
