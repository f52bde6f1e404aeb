"""ONNX Runtime's settings for a whole process."""

from dataclasses import dataclass

from plait._thread_pool import ThreadPool


@dataclass
class Environment:
    """What sessions read when they are made."""

    seed: int | None = None
    thread_pool: ThreadPool | None = None


current = Environment()


def set_seed(seed: int) -> None:
    """Has later sessions repeat the draws of random operators that have no seed of their own."""
    current.seed = seed


def set_global_thread_pool_sizes(
    intra_op_num_threads: int = 0, inter_op_num_threads: int = 0
) -> None:
    """Makes the pool of later sessions whose `use_per_session_threads` is False."""
    current.thread_pool = ThreadPool(intra_op_num_threads)


def set_default_logger_severity(severity: int) -> None:
    """Does nothing, since plait keeps no log."""
