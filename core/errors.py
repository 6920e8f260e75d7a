"""The errors that users see."""


class PerftuiError(Exception):
    """Something that the user can put right. The message is one line that names the cause."""


class RecordingError(PerftuiError):
    """A recording cannot be read. The message names the file and, for damage, the offset."""
