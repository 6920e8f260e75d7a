"""A rule: the row of 64-bit words that says how to get from the frame at one address to its caller."""

from enum import IntEnum, auto


class Column(IntEnum):
    STEP = 0
    SIGNED = auto()  # the return address carries a pointer authentication code
    RETURN = auto()  # the register that holds the return address
    CFA_REGISTER = auto()
    CFA_OFFSET = auto()
    CFA_EXPRESSION = auto()  # an entry; unless it is SAME, it replaces the register and offset
    REGISTERS = auto()  # from here on, an entry for each register, by DWARF number


class Step(IntEnum):
    UNKNOWN = 0  # the frame is real, but its caller cannot be found
    CALL = auto()
    SIGNAL = auto()  # the next frame was interrupted and made no call
    FRAME_POINTER = auto()  # no call frame information: follow the frame pointer if that is plausible
    NOT_A_FRAME = auto()  # no call returns to this address


# An entry is `operand << HOW_BITS | how`.
HOW_BITS = 3
HOW_MASK = (1 << HOW_BITS) - 1


class How(IntEnum):
    """Where the caller's value of a register is."""

    SAME = 0
    UNDEFINED = auto()
    AT_OFFSET = auto()  # from the canonical frame address (CFA)
    IS_OFFSET = auto()
    IN_REGISTER = auto()
    AT_EXPRESSION = auto()  # the operand is the expression's position
    IS_EXPRESSION = auto()


class Op(IntEnum):
    """An expression is a series of (op, operand) pairs for a stack machine. The ops from PLUS on take two."""

    END = 0
    UNSUPPORTED = auto()
    CONSTANT = auto()
    REGISTER = auto()
    PICK = auto()
    DROP = auto()
    DEREF = auto()
    PLUS = auto()
    MINUS = auto()
    MUL = auto()
    AND = auto()
    OR = auto()
    SHL = auto()
    SHR = auto()
    GE = auto()
    LT = auto()
