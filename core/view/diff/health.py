"""How far each recording of a diff can be trusted."""

import os
from collections.abc import Iterator

from perftui.core.analysis.diff.comparison import Comparison
from perftui.core.analysis.health import assess
from perftui.core.view.health import health_details, health_line


class DiffHealth:
    def __init__(self, comparison: Comparison) -> None:
        recorded = [(comparison.pairing.recorded[run.recording], run.event) for run in comparison.runs]
        self._by_path = {profile.recording.path: assess(profile, [event]) for profile, event in recorded}
        self._nameless = comparison.pairing.nameless

    def lines(self) -> Iterator[str]:
        yield from (health_line(health, f"Health of {path}") for path, health in self._by_path.items())
        yield from self._nameless_lines()

    def summary(self) -> str:
        """One line, which starts with what can make the whole comparison misleading."""
        healths = [(os.path.basename(path), health) for path, health in self._by_path.items()]
        notices = [f"{name}: {notice}" for name, health in healths for notice in health.notices]
        shares = [health_line(health, name) for name, health in healths]
        return " · ".join([*notices, *self._nameless_lines(), *shares])

    def details(self) -> list[str]:
        pages = [health_details(health, f"Health of {path}") for path, health in self._by_path.items()]
        return [*[*page, ""] for page in (list(self._nameless_lines()), *pages) if page][:-1]

    def _nameless_lines(self) -> Iterator[str]:
        for dso, path in self._nameless.items():
            yield f"Compared as a whole: {dso}, for which {path} lacks symbols"
