"""One figure for a whole replay, from the reports of its stages. The shares are rough."""

from collections.abc import Sequence

from intently.app.jobs.replay_spec import ReplaySpec

_READ, WRITING = 0.1, 0.95  # where the rounds of training and asking begin and end
_TRAINING = 0.2  # of a round


class ReplayProgress:
    def __init__(self, spec: ReplaySpec, files: Sequence[str]) -> None:
        self._files = list(files)
        self._rounds = len(spec.density) * spec.subsamples or 1
        self._rounds_done = 0
        self._share = 0.0

    def at(self, stage: str, done: int, total: int) -> float:
        part = done / total if total else 0
        verb, _, subject = stage.partition(" ")
        if verb == "Reading" and subject in self._files:
            share = _READ * (self._files.index(subject) + part) / len(self._files)
        elif verb == "Learning":  # with BPR, most of the training
            share = self._in_round(_TRAINING * part / 2)
        elif verb == "BPR":
            share = self._in_round(_TRAINING * (1 + part) / 2)
        elif verb == "Asking":
            share = self._in_round(_TRAINING + (1 - _TRAINING) * part)
            self._rounds_done += done == total
        else:
            share = 0
        self._share = min(max(self._share, share), WRITING)
        return self._share

    def _in_round(self, part: float) -> float:
        return _READ + (WRITING - _READ) * (self._rounds_done + part) / self._rounds
