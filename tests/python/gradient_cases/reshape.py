"""Operators that only change a shape."""

from gradient_cases import fed, normal, op

CASES = [
    op("Reshape", normal("N", 2, 3), [0, -1]),
    op("Reshape", normal(2, 6), fed([3, -1, 2])),
    op("Flatten", normal("N", "C", 3), axis=2),
    op("Squeeze", normal("N", 1, 3), [1]),
    op("Squeeze", normal("N", 1, 3), axes=[1], opset=11),
    op("Squeeze", normal("N", 1, 3), fed([1])),
    op("Unsqueeze", normal("N", 3), [0, -1]),
    op("Identity", normal("N")),
]
