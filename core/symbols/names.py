"""Symbol names as perf shows them: demangled, without parameters, return types or Rust hashes.

C++ goes to the GNU demangler in the C++ runtime, which NumPy has already loaded. perf uses the same one,
so the spelling is the same. LLVM's takes Rust, and the names that are too new or too long for GNU's.
"""

import ctypes
import re
from collections.abc import Callable
from functools import cache

lazy import pycxxfilt

from perftui.core.printable import printable

type Demangler = Callable[[str], str]  # gives the full spelling, or nothing

_QUALIFIERS = (" const", " volatile", " restrict", " &", " &&")
# Rust's older scheme is a C++ name that ends in a hash, with escapes for what C++ cannot hold.
_RUST_HASH = r"::h[0-9a-f]{16}$"
_RUST_ESCAPE = r"(?:(?:^|(?<=::))_)?\$(?:u([0-9a-f]{1,5})|(SP|BP|RF|LT|GT|LP|RP|C))\$"
_RUST_ESCAPES = frozendict(SP="@", BP="*", RF="&", LT="<", GT=">", LP="(", RP=")", C=",")


def shown_name(linkage_name: str) -> str:
    """Keeps a version or `@plt`. A name that is not mangled, or is damaged, comes back as it is."""
    if not linkage_name.startswith(("_Z", "_R")):
        return linkage_name
    mangled, at, suffix = linkage_name.partition("@")
    if mangled.startswith("_R"):
        name = _llvm_demangle(mangled.partition(".")[0])
    elif "17h" in mangled and (rust := re.match(r"_ZN.*17h[0-9a-f]{16}E(?=\.|$)", mangled)):
        name = _legacy_rust_name(rust[0])
    else:
        mangled = mangled.partition(".")[0]  # such as .cold and .isra.0
        name = _cxx_name(mangled, _gnu_demangler()) or _cxx_name(mangled, _llvm_demangle)
    return printable(name + at + suffix) if name else linkage_name


def _legacy_rust_name(mangled: str) -> str:
    path = re.sub(_RUST_HASH, "", _llvm_demangle(mangled))
    path = re.sub(_RUST_ESCAPE, lambda m: _RUST_ESCAPES[m[2]] if m[2] else chr(int(m[1], 16)), path)
    return path.replace("..", "::").encode(errors="backslashreplace").decode()


def _cxx_name(mangled: str, demangle: Demangler) -> str:
    full = demangle(mangled)
    if mangled.startswith(("_ZT", "_ZG")):  # thunks and the like keep their target's parameters
        return full
    name = _without_parameters(full)
    if "<" in name and name.endswith((">", ")", "]")):
        return _template_name(mangled, demangle) or name
    return name


def _without_parameters(full: str) -> str:
    if " requires " in full:
        full = re.sub(r"\)( const| volatile| &&?)* requires .*", ")", full)
    text = _without_qualifiers(full)
    if not text.endswith(")"):
        return text
    start = text.rfind("(")
    while start > 0 and text.count("(", start) != text.count(")", start):
        start = text.rfind("(", 0, start)
    return text[:start] if start > 0 else text


def _without_qualifiers(text: str) -> str:
    while text.endswith(_QUALIFIERS):
        text = text.rpartition(" ")[0]
    return text


def _template_name(mangled: str, demangle: Demangler) -> str:
    """A function template is spelt with its return type, which is hard to tell from the name.

    But the mangled name comes first and ends in E, and without the types it is a valid symbol too.
    """
    end = mangled.find("I")
    while end := mangled.find("E", end) + 1:
        name = _without_qualifiers(demangle(mangled[:end]))
        if name.endswith(">"):
            return name
    return ""


def _llvm_demangle(mangled: str) -> str:
    try:
        return pycxxfilt.demangle(mangled) or ""
    except ValueError:
        return ""


@cache
def _gnu_demangler() -> Demangler:
    try:
        runtime = ctypes.PyDLL("libstdc++.so.6")
    except OSError:
        return _llvm_demangle
    cxa_demangle, free = runtime["__cxa_demangle"], runtime["free"]
    cxa_demangle.restype = ctypes.POINTER(ctypes.c_char)
    free.restype = None

    def demangle(mangled: str) -> str:
        if not (text := cxa_demangle(mangled.encode(), None, None, None)):
            return ""
        full = ctypes.string_at(text)
        free(text)
        return full.decode(errors="replace")

    return demangle
