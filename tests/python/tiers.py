"""Ways to run a function under kerna.jit, which between them reach each tier at any size."""

import functools

import kerna
from kerna._deferred import running


def deferred(function, least_elements=0, context=kerna):
    """Return a function that is always deferred, and records operations on small arrays too."""
    subject = context.jit(function)._subject

    @functools.wraps(function)
    def call(*args, **kwargs):
        tape = subject.new_tape()
        tape.least_elements = least_elements
        return running.run(tape, function, args, kwargs)

    return call


def counting(function, **options):
    """Return a function that is always replayed, and a list that grows at each trace."""
    jitted, traces = kerna.jit(function, strict=True, **options), []
    store = jitted._subject.store
    add = store.add
    store.add = lambda *call: traces.append(None) or add(*call)
    return jitted, traces


def as_one_program(function):
    """Return a function that runs what .trace() makes of this one, even if its code cannot be followed."""
    subject = kerna.jit(function)._subject

    def call(*args, **kwargs):
        traced = subject.as_written(args, kwargs)
        return traced.rebuild(kerna.compile(traced.recording.source)(*traced.inputs))

    return call


WAYS = {
    "default": kerna.jit,
    "deferred": deferred,
    "partly deferred": functools.partial(deferred, least_elements=13),
    # With no kernels, NumPy runs each tape.
    "no kernels": functools.partial(deferred, context=kerna.Context(jit=False, bundles=[], cache_dir="")),
}
