"""Runs the command line in this process, and drives its screens by keys."""

import asyncio
import contextlib
import io
import shlex
from pathlib import Path
from unittest import mock

from perftui.app import cli
from perftui.app.background import Job
from perftui.app.screens.application import PerftuiApp

DEMO = Path(__file__).parent.parent / "demo"


def demo(name="before"):
    """The flags that open a bundled recording."""
    return f"-i {shlex.quote(str(DEMO / name))}.data --binary-dir {shlex.quote(str(DEMO))}"


def run(command):
    """The exit code, standard output and standard error of `perftui COMMAND`."""
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        status = cli.run(shlex.split(command))
    return status, out.getvalue(), err.getvalue()


def output(command):
    status, out, err = run(command)
    assert status == 0, err
    return out


def app_for(command):
    """The application that `perftui COMMAND` would run on a terminal."""
    apps = []

    def build(loads, first_screen):
        apps.append(PerftuiApp([(title, Job(work)) for title, work in loads], first_screen))
        return 0

    module = f"perftui.app.commands.{command.split()[0]}"
    with (
        mock.patch("perftui.app.flags.wants_screen", return_value=True),
        mock.patch(f"{module}.browse", build),
    ):
        output(command)
    return apps[0]


async def settle(pilot):
    """Waits until no background work is left."""
    await pilot.pause(0)
    while any(not worker.is_finished for worker in pilot.app.workers):
        await asyncio.sleep(0.002)
        await pilot.pause(0)
    await pilot.pause(0.001)
    if any(not worker.is_finished for worker in pilot.app.workers):
        await settle(pilot)


async def press(pilot, *keys):
    for key in keys:
        await pilot.press(key)
        await settle(pilot)


def screen_lines(app):
    """What the terminal shows, without colours."""
    return [strip.text.rstrip() for strip in app.screen._compositor.render_strips()]


def drive(app, scenario, size=(100, 30)):
    """Runs `await scenario(pilot)` once the first screen is up, and returns its result."""

    async def main():
        async with app.run_test(size=size) as pilot:
            await settle(pilot)
            return await scenario(pilot)

    return asyncio.run(main())


def after_keys(command, *keys, size=(100, 30)):
    """The screen's lines after pressing some keys."""

    async def scenario(pilot):
        await press(pilot, *keys)
        return screen_lines(pilot.app)

    return drive(app_for(command), scenario, size)


def picture(snap_compare, command, *keys, size=(80, 24)):
    """Compares the screen after some keys with its picture in snapshots/."""

    async def before(pilot):
        await settle(pilot)
        await press(pilot, *keys)

    return snap_compare(app_for(command), terminal_size=size, run_before=before)
