"""Random graphs aimed at the optimiser, checked against the plain path and ONNX Runtime.

A seed makes one graph and three feeds of different sizes.

    sizes, builder, steps/, cases    make them
    reference, widening              say what the results should be, and how exactly
    checks                           compares each of plait's jobs with that
    runner, __main__                 try many seeds, in processes that may crash

To try any seeds, from the root of the checkout:

    PYTHONPATH=build/python:tests/python python -m random_graphs FIRST LAST [--keep FOLDER]
"""
