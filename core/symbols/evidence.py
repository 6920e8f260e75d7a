"""Whether a file or a kernel here is the one that ran, when the recording has no build-id for it."""

import os
import time
from contextlib import suppress

from perftui.core.binary import BinaryRef, Host
from perftui.core.symbols.files import File, Unusable, read_whole

# File systems round dates, and the recording's own are estimates.
_SLACK_SECONDS = 0.05
_LOG_SLACK_SECONDS = 5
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
    # perf's own clock is not steered, and drifts from the others.
    outlasts_boot = host.clock_id in _CLOCKS_FROM_BOOT and host.last_sample_time / 1e9 > uptime * 1.01 + 10
    if outlasts_boot or 0 < (host.started_at or host.ended_by) < _booted():
        raise Unusable("the machine has restarted since the recording")


def require_same_file(file: File, ref: BinaryRef, host: Host) -> None:
    status = file.status
    # A new hard link sets the change time too, and perf makes one for its build-id cache.
    changed = status.st_ctime if status.st_nlink == 1 else min(status.st_mtime, status.st_ctime)
    if host.ended_by and changed > host.ended_by + _SLACK_SECONDS:
        raise Unusable("changed since the recording")
    # Overlays may put the number of the layer in the high bits.
    if ref.inode and (ref.inode ^ status.st_ino) & 0xFFFFFFFF == 0:
        if ref.inode_generation and file.generation() not in (0, ref.inode_generation & 0xFFFFFFFF):
            raise Unusable("replaced since it was mapped (the inode was reused)")
        if ref.inode_generation and file.generation() or host.release in ("", os.uname().release):
            return
    elif ref.inode and (ref.device == status.st_dev or not _is_stacked(status.st_dev)):
        raise Unusable(f"not the file that was mapped (inode {status.st_ino}, recorded {ref.inode})")
    require_this_machine(host)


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
