"""A gzipped pprof profile, complete with names, so that pprof needs no binary."""

import gzip
from collections import defaultdict
from itertools import count
from typing import Any

import numpy as np

from perftui.core.analysis.histogram import Histogram
from perftui.core.analysis.names import function_names, source_places
from perftui.core.analysis.query import FrameKey
from perftui.core.analysis.sort_keys import KEYS, Domain
from perftui.core.arrays import I32, sum_by
from perftui.core.binary import is_program
from perftui.core.export.pprof_schema import empty_profile
from perftui.core.printable import printable


def pprof_bytes(histogram: Histogram) -> bytes:
    """Sort keys such as comm and tid become labels. Source lines come unless the tree's key is FUNCTION."""
    profile, query = histogram.profile, histogram.query
    event = profile.events[query.events[query.order_by_event]]
    strings = defaultdict[str, int](count().__next__)
    strings[""]  # the format wants it first
    message = empty_profile()
    message.sample_type.add(type=strings["samples"], unit=strings["count"])
    message.sample_type.add(
        type=strings[event.name], unit=strings["nanoseconds" if event.counts_nanoseconds else "count"]
    )
    message.time_nanos = int(profile.recording.host.started_at * 1e9)
    message.duration_nanos = int(np.ptp(profile.samples.time))
    _add_samples(message, histogram, strings)
    used = np.zeros(len(profile.frames), np.bool)
    used[histogram.paths.frames] = True
    _add_locations(message, histogram, np.flatnonzero(used).astype(np.int32), strings)
    _add_mappings(message, histogram, strings)
    message.string_table.extend(strings)
    return gzip.compress(message.SerializeToString(), compresslevel=1, mtime=0)


def _add_samples(message: Any, histogram: Histogram, strings: dict[str, int]) -> None:
    paths, shown, query = histogram.paths, histogram.shown_paths, histogram.query
    keys = [name for name in query.sort if KEYS[name].domain is Domain.TRACE]
    labels = [KEYS[name].label(histogram.profile, query, paths.trace[shown]) for name in keys]
    location_ids = paths.frames + 1
    columns = paths.starts[shown], paths.starts[shown + 1], paths.count[shown], paths.period[shown]
    for start, end, samples, period, *texts in zip(
        *(column.tolist() for column in columns), *labels, strict=True
    ):
        sample = message.sample.add(location_id=location_ids[start:end].tolist(), value=(samples, period))
        for name, text in zip(keys, texts, strict=True):
            sample.label.add(key=strings[name], str=strings[text.strip()])


def _add_locations(message: Any, histogram: Histogram, frames: I32, strings: dict[str, int]) -> None:
    profile = histogram.profile
    functions = profile.frames.function[frames]
    has_places = histogram.query.tree.key is not FrameKey.FUNCTION
    places = source_places(profile, frames) if has_places else [None] * len(frames)
    addresses = profile.frames.lookup_address[frames].tolist()
    ids: dict[tuple[int, str], int] = {}
    rows = frames.tolist(), functions.tolist(), function_names(profile, functions), addresses, places
    for frame, function, name, address, place in zip(*rows, strict=True):
        # pprof keeps the file with the function, so a function is repeated for each file that it has lines in.
        key = function, place.file if place else ""
        if key not in ids:
            ids[key] = len(ids) + 1
            linkage_name = profile.functions.linkage_name[function]
            message.function.add(
                id=ids[key],
                name=strings[name],
                system_name=strings[linkage_name],
                filename=strings[printable(key[1])],
            )
        mapping_id = int(profile.functions.binary[function]) + 1
        location = message.location.add(
            id=frame + 1, mapping_id=mapping_id, address=address if has_places else 0
        )
        location.line.add(function_id=ids[key], line=place.line if place else 0)


def _add_mappings(message: Any, histogram: Histogram, strings: dict[str, int]) -> None:
    """pprof takes the first for the main program, so the heaviest executable leads."""
    profile, paths = histogram.profile, histogram.paths
    sampled = profile.functions.binary[profile.frames.function[paths.own]]
    weights = sum_by(sampled, paths.period, len(profile.binaries))
    programs = np.array([is_program(binary) for binary in profile.binaries], np.bool)
    for number in np.lexsort((weights, programs))[::-1].tolist():
        binary = profile.binaries[number]
        path = printable(binary.ref.path) if binary.ref.path.endswith("/" + binary.name) else binary.name
        message.mapping.add(
            id=number + 1,
            memory_limit=2**64 - 1,  # addresses are in each binary's own terms
            filename=strings[path],
            build_id=strings[binary.ref.build_id.hex()],
            has_functions=True,
        )
