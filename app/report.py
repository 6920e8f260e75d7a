"""A loaded recording with what the flags of `perftui report` ask to see of it."""

from argparse import Namespace
from dataclasses import dataclass

from perftui.app.loader import load_profile
from perftui.app.report_flags import report_layout, report_queries
from perftui.core.analysis.query import Query
from perftui.core.load.options import LoadOptions
from perftui.core.profile import Profile
from perftui.core.progress import Progress
from perftui.core.view.report_columns import Layout
from perftui.core.view.views import Shown, View, show


@dataclass(frozen=True, slots=True)
class Report:
    profile: Profile
    queries: list[Query]  # one for each table
    layout: Layout
    view: View

    def show(self, query: Query, progress: Progress) -> Shown:
        return show(self.profile, query, self.view, self.layout, progress)


def load_report(path: str, options: LoadOptions, args: Namespace, progress: Progress) -> Report:
    layout = report_layout(args)
    profile = load_profile(path, options, args.inline, progress)
    return Report(profile, report_queries(profile, args), layout, args.view or View.TABLE)
