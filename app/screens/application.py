"""The Textual application: loads behind progress bars, then shows a command's first screen."""

import asyncio
import gc
import os
import signal
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, ClassVar

from textual import events
from textual.app import App, SystemCommand
from textual.binding import Binding, BindingType
from textual.screen import Screen

from perftui.app.background import Job
from perftui.app.screens.base import ResultScreen
from perftui.app.screens.loading import LoadingScreen
from perftui.widgets.keys import key

_SECONDS_TO_END = 10


class PerftuiApp(App[None], inherit_bindings=False):
    TITLE = "perftui"
    ALLOW_SELECT = False
    BINDINGS: ClassVar[list[BindingType]] = [
        key("q", "quit", "Quit", footer="Quit"),
        Binding("ctrl+c", "quit", "Quit", show=False, priority=True, tooltip="Quit"),
        key("ctrl+t", "toggle_dark", "Switch between the dark and the light theme"),
        key("ctrl+z", "suspend_process", "Suspend"),
        key("ctrl+p", "command_palette", "Search all actions"),
    ]

    def __init__(
        self, loads: Sequence[tuple[str, Job[Any]]], first_screen: Callable[[list[Any]], Screen[Any]]
    ) -> None:
        # With the terminal's own colours, NO_COLOR means none at all and not shades of grey.
        super().__init__(ansi_color=True if "NO_COLOR" in os.environ else None)
        self.animation_level = "none"
        self.failure: Exception | None = None  # for the command line to report, once the terminal is restored
        self._loads = loads
        self._first_screen = first_screen

    def on_mount(self) -> None:
        if self.no_color:
            self.theme = "ansi-dark"
        if not self.is_headless:
            for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
                signal.signal(number, partial(self._end, asyncio.get_running_loop()))
        self.push_screen(LoadingScreen(self._loads))
        self.run_worker(self._load())

    def _end(self, loop: asyncio.AbstractEventLoop, number: int, _: object) -> None:
        # Textual can wait for ever to write to a terminal that has gone, and then the alarm ends the process.
        signal.alarm(_SECONDS_TO_END)
        if not loop.is_closed():
            loop.call_soon_threadsafe(partial(self.exit, return_code=128 + number))

    async def _load(self) -> None:
        try:
            screen = self._first_screen(await asyncio.gather(*(job.result() for _, job in self._loads)))
        except Exception as error:  # noqa: BLE001 (the command line gets it)
            self.failure = error
            self.exit()
        else:
            await self.switch_screen(screen)
            if not self.is_headless:
                # Loading wants few collections, but a key must not wait for a long one.
                gc.freeze()
                gc.set_threshold(20_000)

    async def on_event(self, event: events.Event) -> None:
        is_input = isinstance(event, events.Key | events.MouseDown) and not event.is_forwarded
        if is_input and self.screen_stack and isinstance(self.screen, ResultScreen):
            self.screen.forget_message()
        await super().on_event(event)

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        yield SystemCommand("Choose a theme", "", self.action_change_theme)
        commands: dict[str, SystemCommand] = {}
        for node, binding, is_enabled, _ in screen.active_bindings.values():
            if is_enabled and binding.tooltip and binding.action != "command_palette":
                run = partial(self.run_action, binding.action, node)
                command = SystemCommand(binding.tooltip, f"Key: {self.get_key_display(binding)}", run)
                commands.setdefault(binding.tooltip, command)
        yield from commands.values()
