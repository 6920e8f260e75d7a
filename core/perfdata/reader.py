"""An open recording: its header, and as many passes over its records as are needed."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from perftui.core.perfdata.features import Feature
from perftui.core.perfdata.header import Header, read_header
from perftui.core.perfdata.layout import Layout
from perftui.core.perfdata.source import STANDARD_INPUT, header_path, open_source, thread_paths
from perftui.core.perfdata.stream import Extent, Stream, Window


class Reader:
    def __init__(self, header: Header, extents: list[Extent]) -> None:
        self.header = header
        self.layout = Layout(header.attrs)
        self.size = sum(extent.end - extent.start for extent in extents)
        self.done = 0  # the bytes that all passes have read
        self.streams: list[Stream] = []  # of the latest pass, which know where each file broke off
        self._extents = extents

    def windows(self, kept: int = 1) -> Iterator[Window]:
        """The last `kept` of them stay valid."""
        self.streams = []
        # A stack dump makes a sample 8 KiB, and a batch of only a few hundred costs as much as a large one.
        scale = 4 if any(attr.has_stack_dumps for attr in self.header.attrs) else 1
        for extent in self._extents:
            stream = Stream(extent, self.streams[-1].rank if self.streams else 0, kept, scale)
            self.streams.append(stream)
            before = self.done - extent.start
            for window in stream:
                self.done = before + min(stream.offset, extent.end)
                yield window
            self.done = before + extent.end


@contextmanager
def open_recording(path: str, *, force: bool, on_spool: Callable[[int], None]) -> Iterator[Reader]:
    with ExitStack() as files:
        first = header_path(path)
        header = read_header(files.enter_context(open_source(first, force=force, on_spool=on_spool)))
        extents = [header.extent]
        # A recorder that was killed has not said that it wrote a directory.
        if first != path or (Feature.DIR_FORMAT in header.features.sections and path != STANDARD_INPUT):
            for other in thread_paths(first):
                source = files.enter_context(open_source(other, force=force, on_spool=on_spool))
                extents.append(Extent(source, header.extent.order, 0))
        yield Reader(header, extents)
