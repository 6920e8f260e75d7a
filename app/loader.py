"""Loads a recording the way the flags ask."""

import ctypes
from dataclasses import replace

from perftui.core.analysis.events import event_tables
from perftui.core.errors import RecordingError
from perftui.core.load import load
from perftui.core.load.options import LoadOptions
from perftui.core.profile import Profile, StackSource
from perftui.core.progress import Progress
lazy from perftui.core.analysis.inlining import with_inline_frames


def load_profile(path: str, options: LoadOptions, inline: bool | None, progress: Progress) -> Profile:
    """With `inline` None, DWARF stacks get inlined frames and others do not, as in perf."""
    profile = load(path, replace(options, dwarf_lines=inline is not False), progress)
    _return_freed_memory()
    if not event_tables(profile):
        raise RecordingError(
            " ".join([f"{profile.recording.path} has no samples.", *profile.recording.notices])
        )
    if inline is None:
        inline = any(event.stack_source is StackSource.DWARF for event in profile.events)
    return with_inline_frames(profile, progress) if inline and profile.has_stacks else profile


def _return_freed_memory() -> None:
    """glibc keeps what the loader's threads have freed, which can be half of the process."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
