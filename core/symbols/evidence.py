"""Whether a file or a kernel here is the one that ran, when no build-id in the recording settles it."""

import os
import re
import time
from contextlib import suppress

from perftui.core.binary import BinaryRef, Host
from perftui.core.symbols.files import File, Unusable, read_whole

# File systems round dates, and the recording's own are estimates.
_SLACK_SECONDS = 0.05
_LOG_SLACK_SECONDS = 5
_FINISHING_SECONDS = 10  # from the last sample until perf has read the build-ids
_DRIFT = 0.01  # perf's own clock is not steered, and drifts from the others
_CLOCKS_FROM_BOOT = (None, time.CLOCK_MONOTONIC, time.CLOCK_MONOTONIC_RAW, time.CLOCK_BOOTTIME)
# These show other inode numbers to stat than the kernel reports for a map.
_STACKED_FILE_SYSTEMS = (b"overlay", b"fuse", b"aufs", b"ecryptfs")


def require_this_machine(host: Host) -> None:
    if not _is_this_machine(host):
        made_on = f"{host.name} ({host.release})" if host.name or host.release else "an unknown machine"
        raise Unusable(f"the recording was made on {made_on}")


def require_this_boot(host: Host) -> None:
    require_this_machine(host)
    uptime = time.clock_gettime(time.CLOCK_BOOTTIME)
    outlasts_boot = (
        host.clock_id in _CLOCKS_FROM_BOOT and host.last_sample_time / 1e9 > uptime * (1 + _DRIFT) + 10
    )
    if outlasts_boot or 0 < (host.started_at or host.ended_by) < _booted():
        raise Unusable("the machine has restarted since the recording")


def require_same_file(file: File, ref: BinaryRef, host: Host, *, is_in_perfs_cache: bool) -> None:
    status = file.status
    # A new hard link sets the change time too, and perf makes one for its build-id cache.
    changed = _written(status) if is_in_perfs_cache else status.st_ctime
    if host.ended_by and changed > _latest_date(host, host.last_sample_time):
        raise Unusable("changed since the recording")
    if host.ended_by and _written(status) > _latest_date(host, ref.mapped_at):
        raise Unusable("rewritten during the recording, after it had been mapped")
    if _has_inode(status, ref):
        if ref.inode_generation and file.generation() not in (0, ref.inode_generation & 0xFFFFFFFF):
            raise Unusable("replaced since it was mapped (the inode was reused)")
        if ref.inode_generation and file.generation() or host.release in ("", os.uname().release):
            return
    elif ref.inode and (ref.device == status.st_dev or not _is_stacked(status.st_dev)):
        raise Unusable(f"not the file that was mapped (inode {status.st_ino}, recorded {ref.inode})")
    require_this_machine(host)


def was_replaced_while_recording(file: File, ref: BinaryRef, host: Host) -> bool:
    """If so, a build-id that perf read from this file at the end is not that of the code that ran."""
    status = file.status
    if not (_is_this_machine(host) and ref.inode and ref.device == status.st_dev and host.ended_by):
        return False
    mapped = _latest_date(host, ref.mapped_at)
    end = min(host.ended_by + _SLACK_SECONDS, _latest_date(host, host.last_sample_time) + _FINISHING_SECONDS)
    if _has_inode(status, ref):
        return mapped < _written(status) <= end
    return any(mapped - _FINISHING_SECONDS < date <= end for date in (_written(status), status.st_ctime))


def require_own_log(file: File, ref: BinaryRef, host: Host) -> None:
    """For a JIT's log, which is named after a pid, lies where anyone can write, and outlives its process."""
    if file.status.st_uid not in (0, os.geteuid()):
        raise Unusable("it belongs to another user")
    written, living_since = file.status.st_mtime, _start_of_process(ref.pid)
    if not _is_this_machine(host) or not host.ended_by:
        return  # someone copied it here, so its date says nothing
    is_later_process = living_since > host.ended_by + _LOG_SLACK_SECONDS
    if written > host.ended_by + _LOG_SLACK_SECONDS and (
        ref.exited or is_later_process and written > living_since
    ):
        raise Unusable("written by a later process with the same pid")
    if written + _LOG_SLACK_SECONDS < max(
        _earliest_start(ref, host), 0 if is_later_process else living_since
    ):
        raise Unusable("left by an earlier process with the same pid")


def _has_inode(status: os.stat_result, ref: BinaryRef) -> bool:
    """Overlays may put the number of the layer in the high bits."""
    return bool(ref.inode) and (ref.inode ^ status.st_ino) & 0xFFFFFFFF == 0


def _written(status: os.stat_result) -> float:
    """A date that was set by hand may lie in the future."""
    return min(status.st_mtime, status.st_ctime)


def _latest_date(host: Host, moment: int) -> float:
    """The latest that it can have been at a moment of the recording's clock. 0 stands for its start."""
    if not host.last_sample_time:
        return host.ended_by + _SLACK_SECONDS
    moment = min(moment or host.first_sample_time, host.last_sample_time)
    readings = [(host.ended_by, host.last_sample_time)]
    # Copying or piping a recording makes its date too late, but here its clock may still be running.
    if host.clock_id is None and _is_this_machine(host) and (now := _perf_clock()) >= moment:
        readings.append((time.time(), now))
    return min(date - (1 - _DRIFT) * (clock - moment) / 1e9 for date, clock in readings) + _SLACK_SECONDS


def _perf_clock() -> int:
    """No later than what perf's own clock shows now, since the scheduler goes by the same. 0 if unknown."""
    with suppress(Unusable):
        if found := re.search(rb"exec_start *: *(\d+)\.(\d{6})", read_whole("/proc/self/sched")):
            return int(found[1] + found[2])
    return 0


def _earliest_start(ref: BinaryRef, host: Host) -> float:
    """Of the recorded process: the start of the recording if it began in it, else the boot."""
    first, last = host.first_sample_time / 1e9, host.last_sample_time / 1e9
    if not first or host.clock_id not in _CLOCKS_FROM_BOOT:
        return host.started_at if ref.began else 0
    # Copying a recording makes its date too late, and a restart does the same to the boot time.
    started = host.started_at or min(host.ended_by - (last - first), _booted() + first)
    return started if ref.began else min(started - first, _booted())


def _start_of_process(pid: int) -> float:
    """0 if there is no such process."""
    with suppress(Unusable, IndexError):
        ticks = int(read_whole(f"/proc/{pid}/stat").rpartition(b")")[2].split()[19])
        return _booted() + ticks / os.sysconf("SC_CLK_TCK")
    return 0


def _booted() -> float:
    return time.time() - time.clock_gettime(time.CLOCK_BOOTTIME)


def _is_this_machine(host: Host) -> bool:
    return (host.name, host.release) == (os.uname().nodename, os.uname().release)


def _is_stacked(device: int) -> bool:
    number = b"%d:%d" % (os.major(device), os.minor(device))
    with suppress(Unusable):
        for line in read_whole("/proc/self/mountinfo").splitlines():
            if line.split()[2] == number:
                return line.partition(b" - ")[2].startswith(_STACKED_FILE_SYSTEMS)
    # An overlay of several file systems gives each layer an anonymous device that no mount lists.
    return os.major(device) == 0
