"""Tells the kernel, libraries, JIT code and the program's own code apart."""

import numpy as np

from perftui.core.binary import Binary, BinaryKind, is_program
from perftui.core.profile import Mode, Profile, once_per_profile
from perftui.core.view.cells import Tone


@once_per_profile
def frame_tones(profile: Profile) -> list[Tone]:
    """By frame. PLAIN is the program's own code."""
    functions = profile.functions
    choices = np.array([*map(_binary_tone, profile.binaries), Tone.KERNEL], object)
    by_function = choices[np.where(functions.mode == Mode.USER, functions.binary, -1)]
    return list(by_function[profile.frames.function])


def _binary_tone(binary: Binary) -> Tone:
    match binary.ref.kind:
        case BinaryKind.JIT | BinaryKind.JITDUMP:
            return Tone.JIT
        case BinaryKind.UNMAPPED:
            return Tone.DIM
        case _:
            return Tone.PLAIN if is_program(binary) else Tone.LIBRARY
