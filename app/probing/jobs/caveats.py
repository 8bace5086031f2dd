"""What a result says of the evidence that its fit could not use, or had to assume."""

from app.methods.inference.corrections.model import CorrectedModel
from app.methods.inference.posterior import Posterior
from app.methods.probing.knowledge import Knowledge
from app.probing.schemas.evidence import Caveats, Contradiction, Pinned, PublicRows

UNKNOWN_SPLIT = (
    "The test rows come later than the training rows, and the public ones are taken to be a random"
    " sample of them. A round of planned probes finds out whether they are the earliest instead."
    " If the rules say so, set `public_by`."
)


def caveats(pinned: Pinned, posterior: Posterior | None) -> Caveats:
    if posterior is None:
        return Caveats(contradictions=[], warnings=[])
    found = [
        Contradiction(
            submission=pinned.scored[at].file.id,
            public_score=pinned.scored[at].score,
            expected=expected,
        )
        for at, expected in posterior.contradictions().items()
    ]
    warnings = [
        f"The score {each.public_score} of submission {each.submission} contradicts the rest, which"
        f" imply {each.expected:.6g}. It was left out. Check it for a typo."
        for each in found
    ]
    if isinstance(posterior.model, CorrectedModel):
        warnings += [
            f"The out-of-fold predictions of submission {each.key} look far better than the board"
            " bears out, so they were left out. Check them for a leak."
            for each in posterior.model.start.members
            if each.seems_to_leak
        ]
    return Caveats(contradictions=found, warnings=warnings)


def known_split(knowledge: Knowledge) -> PublicRows | None:
    if knowledge.public_order is not None or knowledge.late_rows_are_public is False:
        return "earliest"
    return "random" if knowledge.late_rows_are_public else None


def split_warnings(knowledge: Knowledge) -> list[str]:
    is_open = knowledge.scored and known_split(knowledge) is None
    return [UNKNOWN_SPLIT] if is_open and knowledge.dataset.test_is_later else []
