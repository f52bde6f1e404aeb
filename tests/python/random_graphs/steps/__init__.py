"""The steps that graphs are made of.

A step takes the builder `b` and a float value `x`, adds some nodes, and returns a float value. It
gives up through `need`, and the builder then takes its nodes back. Most steps write a pattern that
the optimiser looks for, or a near miss of one. A new step needs a place in a family of `cases.py`.
"""
