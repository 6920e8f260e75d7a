"""What is fixed when a recording is loaded. Everything else is a Query."""

from dataclasses import dataclass, field

from perftui.core.symbols.search import SearchOptions


@dataclass(frozen=True, slots=True)
class LoadOptions:
    stacks: bool = True  # False keeps only the sampled address, which is much faster
    branches: bool = True
    max_stack: int | None = None  # keeps this many of the innermost frames
    dwarf_lines: bool = False  # with DWARF stacks, reads line tables meanwhile, for inlined frames
    force: bool = False  # reads files that belong to another user
    search: SearchOptions = field(default_factory=SearchOptions)
