"""The kinds of welded joint that the depth inspector tells apart."""

from enum import StrEnum, auto


class Joint(StrEnum):
    """A kind of joint. The members are in the order of the network's outputs."""

    NONE = auto()  # a plate with no weld
    BUTT = auto()
    FILLET = auto()
    LAP = auto()
