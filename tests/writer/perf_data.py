"""The builder: a list of records, and the containers that they can be written in."""

import os
import struct
from compression import zstd
from pathlib import Path

from tests.writer.events import (
    ANY_BRANCH,
    CALL_STACK,
    KERNEL,
    KNOWN_EVENTS,
    READ_GROUP,
    READ_ID,
    USER,
    Event,
    Mode,
    words,
)

KERNEL_START = 0xFFFFFFFF81000000
REGISTER_MASKS = {"x86_64": 0xFF0FFF, "aarch64": 0x1FFFFFFFF}
MAGIC = int.from_bytes(b"PERFILE2", "little")


class PerfData:
    """Add the events first: they decide the layout of the records. Without any, there is one named cycles."""

    def __init__(self, *, big_endian=False, arch="x86_64", host="testhost", release="6.12.0", attr_size=136):
        self.order = ">" if big_endian else "<"
        self.arch = arch
        self.attr_size = attr_size
        self.events = []
        self.records = []
        self.features = {3: self.string(host), 4: self.string(release), 6: self.string(arch)}
        self.now = 1_000_000_000
        self._groups = []
        self._build_ids = []

    def event(
        self, name="cycles", *, chains=False, branches=False, lbr=False, dwarf=False, fields="", **more
    ):
        """`fields` adds sample fields, or removes them as in "-time". `more` sets attributes of the Event."""
        chosen = {"identifier", "ip", "tid", "time", "cpu", "period"}
        chosen |= {"chain"} if chains or lbr or dwarf else set()
        chosen |= {"branches"} if branches or lbr else set()
        chosen |= {"registers", "stack"} if dwarf else set()
        chosen = (chosen | set(fields.split())) - {
            word.removeprefix("-") for word in fields.split() if "-" in word
        }
        kind, config = KNOWN_EVENTS.get(name.partition(":")[0], (4, 0x100 + len(self.events)))
        defaults = {
            "type": kind,
            "config": config,
            "ids": [100 + len(self.events)],
            "branch_filter": CALL_STACK | 1 if lbr else ANY_BRANCH * branches,
            "register_mask": REGISTER_MASKS[self.arch] if dwarf else 0,
        }
        self.events.append(Event(name, fields={f for f in chosen if "-" not in f}, **defaults | more))
        return self.events[-1]

    def group(self, leader, *members, name="{anon_group}", read=False):
        """The events must be neighbours. With `read`, the leader's samples take `counts`."""
        self._groups.append(self.string(name) + self.pack("II", self.events.index(leader), 1 + len(members)))
        for event in (leader, *members) if read else ():
            event.fields.add("read")
            event.read_format |= READ_GROUP | READ_ID

    def comm(self, pid, name, *, tid=None, exec=False, time=None):
        body = self.pack("ii", pid, _or(tid, pid)) + _padded(name)
        self.kernel_record(3, body, misc=exec << 13, pid=pid, tid=tid, time=time)

    def fork(self, pid, parent, *, tid=None, parent_tid=None, already_running=False, time=None):
        """For a new thread, `pid` and `parent` are the same."""
        time = self._time(time)
        body = self.pack("iiiiQ", pid, parent, _or(tid, pid), _or(parent_tid, parent), time)
        self.kernel_record(7, body, misc=already_running << 13, pid=pid, tid=tid, time=time)

    def exit(self, pid, *, tid=None, time=None):
        time = self._time(time)
        self.kernel_record(4, self.pack("iiiiQ", pid, 1, _or(tid, pid), 1, time), pid=pid, tid=tid, time=time)

    def mmap(
        self,
        pid,
        start,
        size,
        path,
        *,
        offset=0,
        build_id=None,
        device=0,
        inode=0,
        generation=0,
        prot=5,
        time=None,
    ):
        identity = self.pack("IIQQ", os.major(device), os.minor(device), inode, generation)
        if build_id:
            identity = self.pack("B3x20s", len(build_id), build_id)
        body = self.pack("iiQQQ", pid, pid, start, size, offset) + identity + self.pack("II", prot, 2)
        misc = Mode.USER | bool(build_id) << 14 | (not prot & 4) << 13
        self.kernel_record(10, body + _padded(path), misc=misc, pid=pid, time=time)

    def old_mmap(self, pid, start, size, path, *, offset=0, mode=Mode.USER, time=None):
        body = self.pack("iiQQQ", pid, max(pid, 0), start, size, offset) + _padded(path)
        self.kernel_record(1, body, misc=mode, pid=pid, time=time)

    def kernel(self, start=KERNEL_START, size=0x1000000, *, anchor="_text"):
        self.old_mmap(-1, start, size, f"[kernel.kallsyms]{anchor}", offset=start, mode=Mode.KERNEL, time=0)

    def module(self, start, size, path):
        self.old_mmap(-1, start, size, path, mode=Mode.KERNEL, time=0)

    def ksymbol(self, start, size, name, *, removed=False, time=None):
        self.kernel_record(17, self.pack("QIHH", start, size, 1, removed) + _padded(name), time=time)

    def build_id(self, path, build_id, *, mode=Mode.USER):
        body = self.pack("i20sB3x", -1, build_id, len(build_id)) + _padded(path, 64)
        self._build_ids.append(self._framed(67, body, mode | 1 << 15))

    def lost(self, count, *, event=None):
        self.kernel_record(2, words(self.order, self._event(event).ids[0], count), event=event)

    def lost_samples(self, count, *, event=None):
        self.kernel_record(13, words(self.order, count), event=event)

    def throttle(self):
        self.kernel_record(5, words(self.order, self.now, self._event(None).ids[0], 0))

    def deferred_chain(self, pid, cookie, addresses, *, tid=None):
        self.kernel_record(22, words(self.order, cookie, len(addresses), *addresses), pid=pid, tid=tid)

    def finish_round(self):
        self.record(68, b"")

    def sample(
        self,
        ip,
        *,
        pid=1,
        tid=None,
        period=1,
        event=None,
        time=None,
        mode=None,
        callers=(),
        chain=None,
        **more,
    ):
        """`callers` are return addresses, innermost first; `chain` is instead the whole chain, with markers.

        `more` takes cpu, id, raw, branches (Branch or tuples, newest first), counts (by Event),
        registers (by perf's number) and stack (bytes).
        """
        mode = mode or (Mode.KERNEL if ip >> 63 else Mode.USER)
        values = {"counts": {}, "raw": b"", "branches": (), "registers": None, "stack": b""} | more
        values |= {"ip": ip, "pid": pid, "tid": _or(tid, pid), "period": period, "time": self._time(time)}
        values["chain"] = _marked([ip, *callers]) if chain is None else chain
        self.record(9, self._event(event).sample(self.order, **values), misc=mode)

    def kernel_record(self, kind, body, *, misc=0, pid=0, tid=None, time=None, event=None):
        trailer = self._event(event).trailer(self.order, pid=pid, tid=_or(tid, pid), time=self._time(time))
        self.record(kind, body + trailer, misc=misc)

    def record(self, kind, body, *, misc=0, payload=b""):
        """`payload` follows the record without counting in its size."""
        self.records.append(self._framed(kind, body, misc) + payload)

    def pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)

    def string(self, text):
        padded = _padded(text, 64)
        return self.pack("I", len(padded)) + padded

    def write(self, path, **how):
        """Takes the arguments of `to_bytes`, and returns the path."""
        Path(path).write_bytes(self.to_bytes(**how))
        return path

    def to_bytes(self, *, pipe=False, compressed=0, finished=True):
        """`compressed` is the type of the zstd records, 81 or 83. A killed recorder leaves it not `finished`."""
        self._event(None)
        features = self._all_features(compressed)
        data = self.compress(self.records, compressed) if compressed else b"".join(self.records)
        return self._pipe(features, data) if pipe else self._file(features, data, finished)

    def write_directory(self, path, *, files=2, compressed=0):
        """As `perf record --threads` does. The records are dealt out to the files in turn."""
        path.mkdir()
        features = self._all_features(compressed) | {24: words(self.order, 1)}
        (path / "data").write_bytes(self._file(features, self._framed(82, b""), True))
        for number in range(files):
            records = self.records[number::files]
            data = self.compress(records, compressed) if compressed else b"".join(records)
            (path / f"data.{number}").write_bytes(data)
        return path

    def compress(self, records, kind, *, piece=1000):
        """One frame that never ends, in pieces that take no notice of where records end."""
        compressor = zstd.ZstdCompressor()
        data = b"".join(records)
        pieces = [
            compressor.compress(data[at : at + piece], compressor.FLUSH_BLOCK)
            for at in range(0, len(data), piece)
        ]
        if kind == 83:
            pieces = [words(self.order, len(part)) + part + b"\xff" * (-len(part) % 8) for part in pieces]
        return b"".join(self._framed(kind, part) for part in pieces)

    def _all_features(self, compressed):
        described = [
            e.attr(self.order, self.attr_size)
            + self.pack("I", len(e.ids))
            + self.string(e.name)
            + words(self.order, *e.ids)
            for e in self.events
        ]
        features = {12: self.pack("II", len(self.events), self.attr_size) + b"".join(described)}
        if self._build_ids:
            features[2] = b"".join(self._build_ids)
        if any("branches" in event.fields for event in self.events):
            features[15] = b""
        if self._groups:
            features[17] = self.pack("I", len(self._groups)) + b"".join(self._groups)
        if compressed:
            features[27] = self.pack("5I", 0, 1, 1, 1, 1 << 20)
        return {
            number: body for number, body in sorted((features | self.features).items()) if body is not None
        }

    def _pipe(self, features, data):
        attrs = [
            self._framed(64, e.attr(self.order, self.attr_size) + words(self.order, *e.ids))
            for e in self.events
        ]
        sections = [self._framed(80, words(self.order, n) + body) for n, body in features.items() if n != 2]
        return words(self.order, MAGIC, 16) + b"".join([*attrs, *sections, *self._build_ids]) + data

    def _file(self, features, data, finished):
        ids = attrs = b""
        for event in self.events:
            attrs += event.attr(self.order, self.attr_size) + words(
                self.order, 104 + len(ids), 8 * len(event.ids)
            )
            ids += words(self.order, *event.ids)
        data_at = 104 + len(ids) + len(attrs)
        bits = sum(1 << number for number in features)
        header = words(self.order, MAGIC, 104, self.attr_size + 16, 104 + len(ids), len(attrs))
        header += words(
            self.order,
            data_at,
            len(data) * finished,
            0,
            0,
            *(bits >> at & 2**64 - 1 for at in range(0, 256, 64)),
        )
        table = b""
        at = data_at + len(data) + 16 * len(features)
        for body in features.values():
            table += words(self.order, at, len(body))
            at += len(body)
        return header + ids + attrs + data + (table + b"".join(features.values())) * finished

    def _framed(self, kind, body, misc=0):
        return self.pack("IHH", kind, misc, 8 + len(body)) + body

    def _event(self, event):
        return event or (self.events[0] if self.events else self.event())

    def _time(self, time):
        self.now += 1000
        return _or(time, self.now)


def _or(value, default):
    return default if value is None else value


def _padded(text, multiple=8):
    data = os.fsencode(text)
    return data + bytes(multiple - len(data) % multiple)


def _marked(addresses):
    kernel = [address for address in addresses if address >> 63]
    user = [address for address in addresses if not address >> 63]
    return [KERNEL] * bool(kernel) + kernel + [USER] * bool(user) + user
