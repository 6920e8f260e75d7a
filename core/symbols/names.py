"""Symbol names as perf shows them: demangled, without parameters, return types or Rust hashes.

C++ goes through the C++ runtime's demangler, which NumPy has already loaded. It is the GNU one that perf
uses, so the spelling is the same, and it is many times faster than the `demangle` package. That package
takes Rust, and whatever the runtime refuses.
"""

import ctypes
import re
from collections.abc import Callable
from functools import cache

lazy import demangle

from perftui.core.printable import printable

_LEGACY_RUST = re.compile(r"_ZN.*17h[0-9a-f]{16}E(\.|$)")
_QUALIFIERS = (" const", " volatile", " restrict", " &", " &&")


def shown_name(linkage_name: str) -> str:
    """Keeps a version or `@plt`. A name that is not mangled, or is damaged, comes back as it is."""
    if not linkage_name.startswith(("_Z", "_R")):
        return linkage_name
    mangled, at, suffix = linkage_name.partition("@")
    if mangled.startswith("_R") or _LEGACY_RUST.match(mangled):
        name = _rust_name(mangled)
    else:
        name = _cxx_name(mangled.partition(".")[0])
    return printable(name + at + suffix) if name else linkage_name


def _rust_name(mangled: str) -> str:
    try:
        return demangle.demangle_strict(mangled.partition(".llvm.")[0], language="rust")
    except demangle.DemanglingError:
        return ""


def _cxx_name(mangled: str) -> str:
    full = _runtime_demangler()(mangled)
    if not full:
        return _portable_cxx_name(mangled)
    if mangled.startswith(("_ZT", "_ZG")):  # thunks and the like keep their target's parameters
        return full
    name = _without_parameters(full)
    if "<" in name and name.endswith((">", ")", "]")):
        return _template_name(mangled) or name
    return name


def _without_parameters(full: str) -> str:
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


def _template_name(mangled: str) -> str:
    """A function template is spelt with its return type, which is hard to tell from the name.

    But the mangled name comes first and ends in E, and without the types it is a valid symbol too.
    """
    end = mangled.find("I")
    while end := mangled.find("E", end) + 1:
        name = _without_qualifiers(_runtime_demangler()(mangled[:end]))
        if name.endswith(">"):
            return name
    return ""


def _portable_cxx_name(mangled: str) -> str:
    try:
        return demangle.signature(mangled, language="itanium", style="gnu").qualified_name
    except demangle.DemanglingError:
        return ""


@cache
def _runtime_demangler() -> Callable[[str], str]:
    """A function that gives the full spelling, or nothing."""
    try:
        runtime = ctypes.PyDLL("libstdc++.so.6")
    except OSError:
        return lambda mangled: ""
    cxa_demangle, free = runtime["__cxa_demangle"], runtime["free"]
    cxa_demangle.restype = ctypes.POINTER(ctypes.c_char)
    free.restype = None

    def spell(mangled: str) -> str:
        if not (text := cxa_demangle(mangled.encode(), None, None, None)):
            return ""
        full = ctypes.string_at(text)
        free(text)
        return full.decode(errors="replace")

    return spell
