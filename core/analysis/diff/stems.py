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
_SCRIPTED = re.compile(
    r"(JS|Eval|Script|Function|LazyCompile):(?:o?[~^+*]'?)?(?P<js>.*?) (?P<js_file>(?:/|file:|node:).*|\S*)(?P<place>:\d+:\d+)"
    r"|(?P<py>py::[^:]*:)(?P<py_file>.*)"
)
_INSTALLED = re.compile(r".*/(?:node_modules|(?:site|dist)-packages|lib/python[\d.t]+)/")
_FOLDERS = re.compile(r"^(?:file:)?/.*?(?=[^/]+/(?:index|__init__|__main__)\.\w+$|[^/]+$)")
_HIDDEN_CLASS = re.compile(r"/0x[0-9a-f]{8,}(?=\.)")
_VERSION = re.compile(r"[-_.][0-9a-f]{8,}(?=\.|$)|[-_.]v?\d+[a-z]?(?=[-_.]|$)|\d+(?:\.\d+)+")


def function_stem(name: str) -> str:
    """The name without what a build or a run adds: clone suffixes, hashes, versions, addresses and places."""
    name = name.removesuffix(REUSED_SUFFIX)
    if scripted := _SCRIPTED.fullmatch(name):
        if scripted["py"]:
            return scripted["py"] + _file_stem(scripted["py_file"])
        # Only its place tells one anonymous function from another.
        place = "" if scripted["js"] else scripted["place"]
        return f"{scripted[1]}:{scripted['js']} {_file_stem(scripted['js_file'])}{place}"
    name = _HIDDEN_CLASS.sub("", _DECORATION.sub("", name))
    cloned = _CLONED.fullmatch(name)
    return cloned[1] if cloned else name


def _file_stem(path: str) -> str:
    """A library's file keeps its package. Any other may be in another checkout, and loses its folders."""
    installed = _INSTALLED.match(path)
    return path[installed.end() :] if installed else _FOLDERS.sub("", path)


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
