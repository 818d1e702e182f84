"""Chooses how each class of calls runs: replayed, deferred or plain."""
