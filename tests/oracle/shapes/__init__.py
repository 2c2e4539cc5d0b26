"""Checkpoints of published size with random weights, for policies that no package can build.

Each module's `save(folder)` writes one from names and shapes alone.
"""
