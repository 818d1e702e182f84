"""Rewrites a function's bytecode, so that Kerna sees what it does to every value. No source is needed."""
