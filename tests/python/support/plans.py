"""What the optimiser made of a model."""

from collections import Counter

import plait

from support.shapes import accepts


def planned_operators(model, feeds):
    """How often each operator occurs in the optimised plan of a ModelProto or a path.

    The feeds must meet the model's conditions, or else a run would take the plain plan instead.
    """
    loaded = plait.load(model)
    assert accepts(loaded.check(), feeds)
    return Counter(step["operator"] for step in plait.InferenceSession(loaded).get_plan())
