"""Branch history: the branches that led to each sample, as paths."""

from perftui.core.analysis.paths import Paths
from perftui.core.analysis.transforms import Restacked
from perftui.core.arrays import Flags
from perftui.core.errors import PerftuiError
from perftui.core.profile import BranchStacks, Profile
from perftui.core.progress import Progress


def history_paths(
    profile: Profile, stacks: BranchStacks, restacked: Restacked, samples: Flags, progress: Progress
) -> Paths:
    """The paths of the chosen samples."""
    raise PerftuiError("--branch-history is not supported yet")
