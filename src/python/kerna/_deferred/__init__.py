"""The second tier: a function's Python runs at each call, and its work on large arrays waits on a tape.

The function's code is rewritten so that every operation passes a hook. An operation on large arrays is added
to the tape, and gives a Lazy. A *flush* runs the tape as one program, which computes the values that are
still in use. Three rules keep the plain function's effects:

- A Lazy lives only in the variables, the stack and the tuples of rewritten code. All else gets the array.
- A write to an existing array ends its tape, so memory is never behind.
- The tape is flushed before any code runs that Kerna does not see, since that may change what the tape reads.

Each round of a loop starts with a flush too. So every round is the same program, which is compiled once.
"""
