"""Trying many seeds in worker processes, so that a crash or a hang costs one seed only."""

import multiprocessing
import signal
import traceback
import warnings
from collections import Counter
from multiprocessing.connection import wait

from random_graphs.cases import generate
from random_graphs.checks import CHECKS, Outcome, examine

TIMEOUT = 300  # Seconds for one seed: enough under a sanitizer, on a busy machine.
_processes = multiprocessing.get_context("fork")  # A worker need not import anything again.


def try_seed(seed, announce, checks=CHECKS):
    with warnings.catch_warnings(action="ignore"):
        return examine(generate(seed), announce, checks)


def _serve(connection, attempt):
    """Answers each seed with the names of its stages, and then its outcome."""
    signal.signal(signal.SIGALRM, signal.SIG_DFL)  # It ends a hang, or a worker left behind.
    while True:
        seed = connection.recv()
        signal.alarm(TIMEOUT)
        try:
            outcome = attempt(seed, connection.send)
        except Exception:
            outcome = Outcome(seed, [f"the test itself failed\n{traceback.format_exc()}"])
        connection.send(outcome)


class Worker:
    """A process that tries one seed after another."""

    def __init__(self, attempt):
        self._connection, theirs = _processes.Pipe()
        self._process = _processes.Process(target=_serve, args=(theirs, attempt))
        self._process.start()
        theirs.close()
        self.is_alive = True
        self._seed = self._stage = None

    def fileno(self):
        return self._connection.fileno()

    def begin(self, seed):
        self._seed, self._stage = seed, "generating"
        self._connection.send(seed)

    def receive(self):
        """The outcome of the seed, or None if it has only reached another stage."""
        try:
            message = self._connection.recv()
        except EOFError:
            self._process.join()
            self.is_alive = False
            return Outcome(self._seed, [f"{self._stage}: {_describe_end(self._process.exitcode)}"])
        if isinstance(message, Outcome):
            return message
        self._stage = message
        return None

    def stop(self):
        self._process.kill()
        self._process.join()
        self._connection.close()


def _describe_end(status):
    if status == -signal.SIGALRM:
        return "ran out of time"
    if status < 0:
        return f"crashed with {signal.Signals(-status).name}"
    return f"exited with status {status}"  # As a sanitizer does, after its report.


def try_seeds(seeds, jobs=1, attempt=try_seed):
    """Yields the outcome of each seed as it comes."""
    waiting, busy, idle = list(reversed(seeds)), [], []
    try:
        while waiting or busy:
            while waiting and len(busy) < jobs:
                busy.append(idle.pop() if idle else Worker(attempt))
                busy[-1].begin(waiting.pop())
            for worker in wait(busy):
                if outcome := worker.receive():
                    busy.remove(worker)
                    if worker.is_alive:
                        idle.append(worker)
                    yield outcome
    finally:
        for worker in busy + idle:
            worker.stop()


def shares_compared(outcomes, checks=CHECKS):
    """For each check, the share of the seeds on which it had something to compare."""
    counts = Counter(name for outcome in outcomes for name in outcome.compared)
    return {name: counts[name] / len(outcomes) for name in checks}


def describe(outcome):
    """A line for each finding."""
    return "\n".join(f"seed {outcome.seed}: {finding}" for finding in outcome.findings)
