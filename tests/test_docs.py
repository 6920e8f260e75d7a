import doctest
import re
from pathlib import Path
from urllib.parse import unquote

import pytest

from perftui.app.cli import COMMANDS, whole_parser

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md")]


def test_the_library_examples(monkeypatch):
    monkeypatch.chdir(ROOT)
    result = doctest.testfile(str(ROOT / "docs/library.md"), module_relative=False)
    assert result.attempted > 0
    assert result.failed == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)[^)]*\)", page.read_text())
    assert [target for target in targets if not (page.parent / unquote(target)).exists()] == []


@pytest.mark.parametrize("command", COMMANDS)
def test_every_refused_flag_is_in_the_table(command):
    parser = whole_parser()._subparsers._group_actions[0].choices[command]
    refused = [*action.option_strings for action in parser._actions if type(action).__name__ == "_Refusal"]
    page = (ROOT / "docs/differences-from-perf.md").read_text()
    assert [flag for flag in refused if f"`{flag}`" not in page] == []
