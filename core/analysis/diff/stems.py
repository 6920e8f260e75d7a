"""The part of a name that stays the same from one build to the next."""

import re

from perftui.core.binary import REUSED_SUFFIX

# What compilers append to copies and pieces of a function. Most need their number: `sort.part` is Go.
_CLONE = (
    r"\.(?:(?:isra|constprop|part|llvm|lto_priv|__uniq|clone|specialized|cold)\.\d+"
    r"|cold|localalias|argprom|argelim|retelim)"
)
_CLONED = re.compile(rf"([^.]+)(?:{_CLONE})+")
_DECORATION = re.compile(
    r" \[clone [^\]]*\]|::h[0-9a-f]{16}(?:\.llvm\.\d+)?$|@@?[A-Za-z_]+_[\d.]+(?=@plt$|$)"
)
_RUST = re.compile(r"_R|_ZN.*17h[0-9a-f]{16}E")
_PIECE = re.compile(r"\.(?:cold|part)\b")
_VERSION = re.compile(r"[-_.][0-9a-f]{8,}(?=\.|$)|[-_.]v?\d+[a-z]?(?=[-_.]|$)|\d+(?:\.\d+)+")


def function_stem(name: str) -> str:
    """The name without clone suffixes, a Rust hash, a symbol version or the mark of a reused JIT address."""
    name = _DECORATION.sub("", name.removesuffix(REUSED_SUFFIX))
    cloned = _CLONED.fullmatch(name)
    return cloned[1] if cloned else name


def signature(linkage_name: str) -> str:
    """What tells overloads apart. Empty where the shown name says it all, or the rest is a hash."""
    is_cxx = linkage_name.startswith("_Z") and not _RUST.match(linkage_name)
    return function_stem(linkage_name.partition(".")[0]) if is_cxx else ""


def piece(linkage_name: str) -> str:
    """`.cold` or `.part` for code that was split off a function, and so has offsets of its own."""
    return "".join(_PIECE.findall(linkage_name)) if _CLONED.fullmatch(linkage_name) else ""


def binary_stem(name: str) -> str:
    """The name without versions and hashes: `libc.so` for both `libc-2.17.so` and `libc.so.6`."""
    return re.sub(r"^ld-linux.*\.so", "ld.so", _VERSION.sub("", name))
