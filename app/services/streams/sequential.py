"""Decides again and again as speech comes in, without naming more strangers than one search would.

Each look at a stranger is another chance to name them wrongly, so each gets only a share of the
allowed false match rate. The looks hear largely the same speech, and err together, so their shares
may add up to more than 1. On training speakers, a stream then names no more strangers
than one clip of 3 s does.
"""

from dataclasses import dataclass, replace

from app.scoring.query import Query
from app.services.recognition.service import Decision, RecognitionService, Scope
from voiceid.answers import Candidate, Outcome

FIRST_SHARE = 0.2
HALF_SHARE_LOOKS = 10
LEAST_FINAL_SHARE = 0.5
# With no name, a voice is a stranger once it has said enough, or sooner if it is unlike anyone.
ENOUGH_SECONDS, UNLIKE_SECONDS, UNLIKE_RATE = 7, 2, 0.2


def share_of_look(number: int) -> float:
    """For a voice's looks, counted from 0."""
    return FIRST_SHARE / (1 + (number / HALF_SHARE_LOOKS) ** 2)


def share_of_final(looks: int) -> float:
    """After a short command, few looks have come before, and they heard little else."""
    return 1 - (1 - LEAST_FINAL_SHARE) * looks**2 / (looks**2 + HALF_SHARE_LOOKS**2)


def id_of(speaker: Candidate | None) -> str | None:
    return speaker.id if speaker else None


def outcome_of(decision: Decision, seconds: float) -> Outcome:
    if decision.speaker:
        return "named"
    needed = UNLIKE_SECONDS if decision.best_rate > UNLIKE_RATE else ENOUGH_SECONDS
    return "stranger" if seconds >= needed else "need_more_speech"


@dataclass(frozen=True)
class SequentialTest:
    recognition: RecognitionService
    scope: Scope
    top_k: int = 1

    def decide(self, query: Query, share: float, holder: Candidate | None = None) -> Decision:
        """A new name gets a share of the allowed rate. Keeping one is no new risk, and gets all."""
        decision = self.recognition.search_part(self.scope, query, self.top_k)
        best = decision.speaker
        # Šidák's form of the share leaves a rate of 1 as it is.
        allowed = 1 - (1 - self.scope.max_false_match_rate) ** share
        if best and best.id != id_of(holder) and best.false_match_rate > allowed:
            return replace(decision, speaker=None)
        return decision
