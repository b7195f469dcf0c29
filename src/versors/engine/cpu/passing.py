"""The ways in which a kernel can take its arguments."""

from enum import Enum, auto


class Arguments(Enum):
    """How arrays reach a kernel's body. After the first call, only `CHECKED` ones are checked."""

    CHECKED = auto()  # C-ordered, with their shapes
    TRUSTED = auto()  # the same, but unchecked, which makes a call very cheap
    FLAT = auto()  # only the first element's address, whatever the shape and strides
    OBJECTS = auto()  # every argument as an `ArrayObject`
    BRIEF = auto()  # the same, for work too short to be worth releasing the interpreter's lock
