"""Fetching files by build-id from the debuginfod servers that the user named."""

import http.client
import urllib.error
import urllib.request
from collections.abc import Callable, Sequence
from functools import partial

from perftui.core.symbols import cache
from perftui.core.symbols.contents import Trail
from perftui.core.symbols.elf import Elf
from perftui.core.symbols.files import Missing, Unusable

_TIMEOUT_SECONDS = 30
_LARGEST_FILE = 16 << 30


class Servers:
    def __init__(self, urls: Sequence[str], open_build: Callable[[bytes, str], Elf]) -> None:
        self._urls = urls
        self._open_build = open_build
        self._failures: dict[str, Unusable] = {}  # by file, and by server for one that did not answer

    def fetch(self, build_id: bytes, part: str, trail: Trail) -> Elf | None:
        """`part` is `executable` or `debuginfo`."""
        name = f"{build_id.hex()}.{part}"
        if elf := Trail().attempt(cache.use(name), partial(self._open_build, build_id)):
            return elf
        for server in self._urls:
            url = f"{server.rstrip('/')}/buildid/{build_id.hex()}/{part}"
            if elf := trail.attempt(url, partial(self._download, server, build_id, name)):
                return elf
        return None

    def _download(self, server: str, build_id: bytes, name: str, url: str) -> Elf:
        if failure := self._failures.get(server) or self._failures.get(url):
            raise failure
        try:
            return self._save(build_id, name, url)
        except urllib.error.HTTPError as error:
            error.close()
            failure = self._failures[url] = Missing() if error.code == 404 else Unusable(str(error))
        except (OSError, ValueError, http.client.HTTPException) as error:
            failure = self._failures[server] = Unusable(str(getattr(error, "reason", error)))
        except Unusable as error:
            failure = self._failures[url] = error
        raise failure

    def _save(self, build_id: bytes, name: str, url: str) -> Elf:
        if not url.startswith(("http://", "https://")):
            raise Unusable("not an HTTP address")
        with urllib.request.urlopen(url, timeout=_TIMEOUT_SECONDS) as response, cache.writing(name) as file:
            while piece := response.read(1 << 20):
                file.write(piece)
                if file.tell() > _LARGEST_FILE:
                    raise Unusable(f"larger than {_LARGEST_FILE >> 30} GiB")
            if response.length:
                raise Unusable("the download was cut short")
            file.flush()
            elf = self._open_build(build_id, file.name)
        return Trail().attempt(cache.use(name), partial(self._open_build, build_id)) or elf
