"""The plain path's results, and how far from them a right result may lie.

A result is right if it is within a tolerance of the plain path's. If it is not, the graph may be
ill-conditioned there, so that two right engines differ. That must be shown, for each element that
is off, by experiments in which the result in doubt has no part:

- Inputs a few roundings away show how much the graph amplifies rounding.
- Inputs a tenth of the tolerance away show which elements jump, as a gradient does at a kink.
- A float16 graph in float32, with and without rounding its values, shows which elements depend on
  an overflow or an underflow that an engine avoids if it keeps more bits.
- For a device's gradient, float64 shows how far the plain path itself is off where large terms
  cancel. The CPU's checks have no such excuse, so they still catch a fault of the plain path.
"""

import enum

import numpy as np
import onnx
import plait

from random_graphs.sessions import load, open_plain
from random_graphs.widening import widen_array, widened, widened_and_rounded

# As shares of an output's largest element, or of LEAST_SCALE if that is more.
TOLERANCES = {np.float32: 2e-4, np.float16: 3e-2}
LEAST_SCALE = 0.1
# Inputs of this size or more are masks, and are not nudged.
MASK_SIZE = 1e3


class Verdict(enum.Enum):
    RIGHT = enum.auto()
    ILL_CONDITIONED = enum.auto()
    WRONG = enum.auto()


def errors(got, wanted):
    """Each element's error, which is infinite where a NaN or an infinity is not matched."""
    got, wanted = got.astype(np.float64), wanted.astype(np.float64)
    with np.errstate(invalid="ignore"):
        error = np.abs(got - wanted)
    if np.isfinite(error).all():
        return error
    is_same = (got == wanted) | (np.isnan(got) & np.isnan(wanted))
    return np.where(is_same, 0, np.where(np.isnan(error), np.inf, error))


def _largest_finite(array, at_least=0):
    return float(np.abs(array[np.isfinite(array)]).max(initial=at_least))


def _nudged(array, share, numbers):
    if array.dtype.kind != "f":
        return array
    noise = share * numbers.standard_normal(array.shape)
    return (array * np.where(np.abs(array) < MASK_SIZE, 1 + noise, 1)).astype(array.dtype)


class Reference:
    """What `model`, which is the model of `case` or its gradient, gives for `feeds`."""

    def __init__(self, case, model, feeds, slack=1, doubts_plain=False):
        self.case, self.model, self.feeds, self._doubts_plain = case, model, feeds, doubts_plain
        self._run_plain = open_plain(model)
        self._tolerance = slack * TOLERANCES[case.dtype]
        self._leeways = {}
        self.results = [self._run_plain(feed) for feed in feeds]

    def is_finite(self, run):
        return all(np.isfinite(result).all() for result in self.results[run])

    def judge(self, run, output, got):
        """The verdict on one output of one run, and in words how it differs."""
        wanted = self.results[run][output]
        if (got.dtype, got.shape) != (wanted.dtype, wanted.shape):
            return Verdict.WRONG, f"is {got.dtype}{got.shape}, not {wanted.dtype}{wanted.shape}"
        error, scale = errors(got, wanted), _largest_finite(wanted, LEAST_SCALE)
        is_off = error > self._tolerance * scale
        if not is_off.any():
            return Verdict.RIGHT, ""
        if run not in self._leeways:
            self._leeways[run] = self._measure_leeways(run)
        is_wrong = error > self._tolerance * scale + self._leeways[run][output]
        if not is_wrong.any():
            return Verdict.ILL_CONDITIONED, ""
        worst = error[is_wrong].max() / scale
        return Verdict.WRONG, f"is off by {worst:.3g} in {is_wrong.sum()} elements of {got.shape}"

    def _measure_leeways(self, run):
        """For each output, how far each element may move through no fault of an engine."""
        if self.case.family == "quantised":  # It is exact, and a nudge would break ties.
            return [0] * len(self.results[run])
        numbers = np.random.default_rng([self.case.seed, run])
        rounding = 4 * float(np.finfo(self.case.dtype).eps)
        small = [self._moves(run, rounding, numbers) for _ in range(3)]
        large = [self._moves(run, TOLERANCES[self.case.dtype] / 10, numbers) for _ in range(16)]
        if self.case.dtype == np.float16:
            large.append(self._moves_by_narrowness(run))
        if self._doubts_plain:
            large.append(self._errors_against_float64(run))
        leeways = []
        for output in range(len(self.results[run])):
            # The least of several, since a nudge that chances on a kink would excuse every element.
            amplified = min(_largest_finite(moves[output]) for moves in small)
            leeways.append(20 * amplified + 2 * np.max([moves[output] for moves in large], axis=0))
        return leeways

    def _moves(self, run, share, numbers):
        """How far each element of each output moves when the inputs move by about `share`."""
        feed = {name: _nudged(array, share, numbers) for name, array in self.feeds[run].items()}
        return list(map(errors, self._run_plain(feed), self.results[run]))

    def _moves_by_narrowness(self, run):
        """Measured in float32 alone, so that a faulty float16 kernel cannot excuse itself."""
        feed = {name: widen_array(array) for name, array in self.feeds[run].items()}
        wide = open_plain(load(widened(self.case.model)))(feed)
        rounded = open_plain(load(widened_and_rounded(self.case.model)))(feed)
        return list(map(errors, rounded, wide))

    def _errors_against_float64(self, run):
        narrow = onnx.TensorProto.FLOAT
        feed = {name: widen_array(array, narrow) for name, array in self.feeds[run].items()}
        try:
            wide = load(widened(onnx.load_from_string(self.model.to_bytes()), narrow))
            return list(map(errors, self.results[run], open_plain(wide)(feed)))
        except plait.Error:  # Some inputs, such as Resize's scales, can only be float32.
            return [np.zeros(result.shape) for result in self.results[run]]
