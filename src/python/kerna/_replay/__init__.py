"""The first tier: a function that is proved pure runs as a program, and its Python is skipped."""
