"""Real work in a process of its own, which gets SIGKILL as a chosen function is entered."""

import os
import pickle
import signal
from itertools import count
from pkgutil import resolve_name

from intently.storage.storage import Storage
from tests.support.forking import PROCESSES


def die_in(place, work, *arguments, call=1):
    """`place` is like "package.module:Class.method", and the process ends at that `call` of it.

    Its leases are freed here, as they would lapse after a while.
    """
    process = PROCESSES.Process(
        target=_run, args=(place, call, work, pickle.dumps(arguments), dict(os.environ))
    )
    process.start()
    process.join()
    assert process.exitcode == -signal.SIGKILL, f"{place} was not reached"
    for storage in (one for one in arguments if isinstance(one, Storage)):
        storage.leases.release_for(process.pid)


def _run(place, call, work, pickled, environment):
    os.environ.update(environment)  # the fork server may be older than the S3 server
    module, _, path = place.partition(":")
    inner, _, name = path.rpartition(".")
    owner, calls = resolve_name(f"{module}:{inner}"), count(1)
    original = getattr(owner, name)

    def deadly(*args, **kwargs):
        if next(calls) == call:
            os.kill(os.getpid(), signal.SIGKILL)
        return original(*args, **kwargs)

    setattr(owner, name, deadly)
    work(*pickle.loads(pickled))


def republish(storage):
    """The last steps of a training: write the models as a new snapshot, and make that current."""
    from intently.core.snapshot.summary import Summary
    from intently.storage.snapshots import Snapshots

    snapshots = Snapshots(storage)
    old = snapshots.current()
    summary = Summary.model_validate(snapshots.manifest(old).model_dump())
    new = snapshots.add(snapshots.load(old).models, summary)
    snapshots.promote(new)
    return new
