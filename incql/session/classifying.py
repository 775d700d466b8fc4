"""A session's methods that apply classifiers and operators."""

from incql.session.base import SessionBase


class Classifying(SessionBase):
    pass
