"""The times of a session's steps, as a Chrome trace with ONNX Runtime's names."""

import json
import os
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, TypeAlias

from plait._errors import Error, Status
from plait._warnings import warn

Step: TypeAlias = tuple[str, str, float, float, float]
"""A node's name, its operator, its start and end on the monotonic clock, and its threads."""

MOST_STEPS = 1_000_000


class Profile:
    """Gathers times from any threads, until `end` writes them."""

    def __init__(self, prefix: str) -> None:
        self.start_time_ns, self._origin = time.time_ns(), time.monotonic()
        self.providers: Mapping[str, str] = {}
        """By the name of each step."""
        self._name = f"{prefix}_{datetime.now():%Y-%m-%d_%H-%M-%S_%f}.json"
        self._path, self._process = Path(self._name).absolute(), os.getpid()
        self._spans: list[tuple[str, int, float, float, Sequence[Step]]] = []
        self._room = MOST_STEPS
        if not os.access(self._path.parent, os.W_OK):
            raise Error(f"cannot write a profile in {self._path.parent}", status=Status.IO_ERROR)

    def add(self, name: str, start: float, steps: Sequence[Step] = ()) -> None:
        """Records work of the session's that ends now."""
        if self._room < 0:
            return
        self._spans.append((name, threading.get_native_id(), start, time.monotonic(), steps))
        self._room -= 1 + len(steps)
        if self._room < 0:
            warn(f"the profile is full at {MOST_STEPS:,} steps, so it leaves out later runs")

    def end(self) -> str:
        """Writes the file, and gives its name. A forked process leaves that to its parent."""
        if os.getpid() != self._process:
            return ""
        self._path.write_text("[\n" + ",\n".join(map(json.dumps, self._events())) + "\n]\n")
        return self._name

    def _events(self) -> Iterator[dict[str, Any]]:
        for name, thread, start, end, steps in self._spans:
            for node, operator, *times, threads in steps:
                args = {
                    "op_name": operator,
                    "provider": self.providers.get(node),
                    "threads": threads,
                }
                yield self._event("Node", f"{node}_kernel_time", thread, times, args)
            yield self._event("Session", name, thread, (start, end), {})

    def _event(
        self, category: str, name: str, thread: int, times: Sequence[float], args: object
    ) -> dict[str, Any]:
        start, end = (round(1e6 * (each - self._origin)) for each in times)
        place = {"pid": self._process, "tid": thread, "ts": start, "dur": end - start}
        return {"cat": category, "name": name, "ph": "X", **place, "args": args}
