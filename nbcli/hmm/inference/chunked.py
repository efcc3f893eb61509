"""Forward, backward and Viterbi for any chain, on chunks of sequences that step together."""

import numpy as np

from nbcli.common.arrays import Floats, Indices
from nbcli.hmm.inference.semirings import MaxSum, Semiring
from nbcli.hmm.inference.sweep import Sweep
from nbcli.hmm.inference.types import Chain, Sequences, Smoothed

_MOST_RETRACES = 4


class Chunked:
    """Run the forward algorithm on all chunks at once.

    The methods derive likelihoods, posteriors and the Viterbi path from it.
    """

    def __init__(
        self, chain: Chain, log_emissions: Floats, sequences: Sequences, kind: type[Semiring]
    ) -> None:
        self._chain, self._log_emissions, self._sequences = chain, log_emissions, sequences
        self._layout = sequences.lay_out(len(log_emissions))
        semiring = self._semiring = kind(chain.transitions)
        self._end = semiring.from_probabilities(chain.end)[:, None]
        forward = Sweep(semiring, log_emissions, self._layout, chain.start, backwards=False)
        self._vectors, self._totals = forward.vectors, forward.totals

        finals = self._vectors.take(self._layout.last_slots[self._layout.final_chunks], axis=1)
        endings = semiring.total(semiring.times(finals, self._end))[0]
        semiring.check_totals(endings)
        self.log_endings = semiring.to_logs(endings)

    def log_likelihoods(self) -> Floats:
        """Return each sequence's log P(observations) or, with MaxSum, that of its best path."""
        by_step = self._semiring.to_logs(self._totals)
        if len(self._sequences.lengths) > 1:  # One sequence's steps can be added in any order.
            by_step = self._layout.unpack(by_step)
        return np.asarray(np.add.reduceat(by_step, self._sequences.firsts) + self.log_endings)

    def impossible_steps(self) -> Indices:
        """Return the steps at which every state has probability 0, in order."""
        return np.sort(self._layout.step_at[self._semiring.to_logs(self._totals) == -np.inf])

    def filter_states(self) -> Floats:
        """Return P(state | the observations up to and at its step), (K, N)."""
        return self._layout.unpack(self._semiring.to_probabilities(self._vectors))

    def smooth_states(self, counts_transitions: bool) -> Smoothed:
        """Run the backward pass and combine it with the forward one, which is overwritten."""
        semiring, layout = self._semiring, self._layout
        reverse = type(semiring)(self._chain.transitions.T)
        backward = Sweep(reverse, self._log_emissions, layout, self._chain.end, True).vectors
        transition_counts = np.zeros_like(self._chain.transitions)
        # The backward vector of each chunk's next step. A sequence's end has none.
        ahead = semiring.from_probabilities(np.zeros((len(backward), len(layout.sizes))))
        ahead[:, layout.earlier] = backward[:, layout.later]
        futures = reverse.advance(ahead)
        futures[:, layout.final_chunks] = self._end
        for now in reversed(layout.time_slices):
            filtered, running = self._vectors[:, now], np.s_[:, : now.stop - now.start]
            joint = semiring.times(filtered, futures[running])
            totals = semiring.total(joint)
            semiring.check_totals(totals)
            if counts_transitions:
                transition_counts += semiring.count_transitions(
                    semiring.divide(filtered, totals), ahead[running]
                )
                ahead[running] = backward[:, now]
            semiring.divide(joint, totals, out=filtered)
            if now.stop - now.start == len(layout.sizes):
                futures = reverse.advance(backward[:, now])
            else:
                futures[running] = reverse.advance(backward[:, now])
        return Smoothed(semiring.to_probabilities(self._vectors), True, transition_counts)

    def trace_path(self) -> Indices:
        """Return the Viterbi path, (N,).

        Every chunk is traced back from a guess at its last state, until neighbours agree.
        """
        layout = self._layout
        finals = self._vectors.take(layout.last_slots, axis=1)
        lasts = (finals + self._end).argmax(axis=0)
        path = None
        for _ in range(_MOST_RETRACES):
            path = self._trace_back(lasts, path)
            implied = self._imply_lasts(path)
            if (implied == lasts[layout.earlier]).all():
                return layout.unpack(path)
            lasts[layout.earlier] = implied
        # Paths here don't merge, so find what each last state implies, and follow that.
        links = [
            self._imply_lasts(self._trace_back(np.full_like(lasts, state)))
            for state in range(len(finals))
        ]
        for joint in reversed(range(len(layout.earlier))):
            lasts[layout.earlier[joint]] = links[lasts[layout.later[joint]]][joint]
        return layout.unpack(self._trace_back(lasts))

    def _trace_back(self, lasts: Indices, earlier: Indices | None = None) -> Indices:
        """Follow the best predecessors from `lasts`, stopping on meeting an `earlier` trace."""
        assert isinstance(self._semiring, MaxSum)
        path = np.full(len(self._totals), -1) if earlier is None else earlier
        states, running = lasts.copy(), 0
        for now in reversed(self._layout.time_slices):
            states[:running] = self._semiring.predecessors(self._vectors[:, now], states[:running])
            running = now.stop - now.start
            if (path[now] == states[:running]).all():
                break
            path[now] = states[:running]
        return path

    def _imply_lasts(self, path: Indices) -> Indices:
        """Return, for each pair of neighbours, the state that best leads into the later chunk."""
        assert isinstance(self._semiring, MaxSum)
        layout = self._layout
        finals = self._vectors.take(layout.last_slots[layout.earlier], axis=1)
        return self._semiring.predecessors(finals, path[layout.later])
