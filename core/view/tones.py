"""Tells the kernel, libraries, JIT code and the program's own code apart."""

from weakref import WeakKeyDictionary

from perftui.core.binary import Binary, BinaryKind
from perftui.core.profile import Mode, Profile
from perftui.core.view.cells import Tone

_tones: WeakKeyDictionary[Profile, list[Tone]] = WeakKeyDictionary()


def frame_tones(profile: Profile) -> list[Tone]:
    """By frame. PLAIN is the program's own code."""
    if profile not in _tones:
        by_binary = [_binary_tone(binary) for binary in profile.binaries]
        functions = profile.functions
        by_function = [
            by_binary[binary] if is_user else Tone.KERNEL
            for binary, is_user in zip(
                functions.binary.tolist(), (functions.mode == Mode.USER).tolist(), strict=True
            )
        ]
        _tones[profile] = [by_function[function] for function in profile.frames.function.tolist()]
    return _tones[profile]


def _binary_tone(binary: Binary) -> Tone:
    match binary.ref.kind:
        case BinaryKind.JIT | BinaryKind.JITDUMP:
            return Tone.JIT
        case BinaryKind.FILE:
            return Tone.LIBRARY if binary.name.endswith(".so") or ".so." in binary.name else Tone.PLAIN
        case BinaryKind.UNMAPPED:
            return Tone.DIM
        case _:
            return Tone.LIBRARY
