"""Whether a file or a kernel here is the one that ran, when the recording has no build-id for it."""

import os
import time
from contextlib import suppress

from perftui.core.binary import BinaryRef, Host
from perftui.core.symbols.files import File, Unusable, read_whole
from perftui.core.symbols.search import SearchOptions

# File systems round dates, and the recording's own are estimates.
SLACK_SECONDS = 0.05
_CLOCKS_FROM_BOOT = (None, time.CLOCK_MONOTONIC, time.CLOCK_MONOTONIC_RAW, time.CLOCK_BOOTTIME)
# These show other inode numbers to stat than the kernel reports for a map.
_STACKED_FILE_SYSTEMS = (b"overlay", b"fuse", b"aufs", b"ecryptfs")


def require_this_machine(host: Host) -> None:
    here = os.uname()
    if (host.name, host.release) != (here.nodename, here.release):
        made_on = f"{host.name} ({host.release})" if host.name or host.release else "an unknown machine"
        raise Unusable(f"the recording was made on {made_on}")


def require_this_boot(host: Host) -> None:
    require_this_machine(host)
    uptime = time.clock_gettime(time.CLOCK_BOOTTIME)
    booted = time.time() - uptime
    # perf's own clock is not steered, and drifts from the others.
    outlasts_boot = host.clock_id in _CLOCKS_FROM_BOOT and host.last_sample_time / 1e9 > uptime * 1.01 + 10
    if outlasts_boot or 0 < (host.started_at or host.ended_by) < booted:
        raise Unusable("the machine has restarted since the recording")


def require_same_file(file: File, ref: BinaryRef, host: Host) -> None:
    status = file.status
    # A new hard link sets the change time too, and perf makes one for its build-id cache.
    changed = status.st_mtime if status.st_nlink != 1 else max(status.st_mtime, status.st_ctime)
    if host.ended_by and changed > host.ended_by + SLACK_SECONDS and not _dated_ahead(status, host):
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


def require_own_log(file: File, host: Host, options: SearchOptions) -> None:
    """For a JIT's list, which is named after a pid in a folder where anyone can write."""
    if file.status.st_uid not in (0, os.geteuid()) and not options.force:
        raise Unusable("it belongs to another user")


def require_own_dump(file: File, ref: BinaryRef, host: Host, options: SearchOptions) -> None:
    require_own_log(file, host, options)


def _dated_ahead(status: os.stat_result, host: Host) -> bool:
    """An archive can give a file any date. The change time says when it really got here."""
    return status.st_ctime <= host.ended_by


def _is_stacked(device: int) -> bool:
    number = b"%d:%d" % (os.major(device), os.minor(device))
    with suppress(Unusable):
        for line in read_whole("/proc/self/mountinfo").splitlines():
            if line.split()[2] == number:
                return line.partition(b" - ")[2].startswith(_STACKED_FILE_SYSTEMS)
    # An overlay of several file systems gives each layer an anonymous device that no mount lists.
    return os.major(device) == 0
