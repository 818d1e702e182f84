"""Runs NumPy code on stand-ins for its arrays, and writes what it does as a program."""
