"""What a result says of the evidence that its fit could not use, or had to assume."""

import numpy as np

from app.competitions.catalog import Catalog
from app.errors import significant
from app.methods.inference.corrections.model import CorrectedModel
from app.methods.inference.posterior import Posterior
from app.methods.probing.knowledge import Knowledge
from app.probing.schemas.evidence import Caveats, Contradiction, Pinned, PublicRows

_FAR_HARDER = 3


def caveats(catalog: Catalog, pinned: Pinned, posterior: Posterior | None) -> Caveats:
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
    advice = "" if catalog.hosted else " Check it for a typo."
    warnings = [
        f"The score {each.public_score} of submission {each.submission} contradicts the rest, which"
        f" imply {significant(each.expected, 5)}. It was left out.{advice}"
        for each in found
    ]
    if isinstance(posterior.model, CorrectedModel):
        warnings += [
            f"The out-of-fold predictions of submission {each.key} look far better than the scores"
            " bear out, so they were left out. Check them for a leak."
            for each in posterior.model.start.members
            if each.seems_to_leak
        ]
        if posterior.model.is_validated and (posterior.model.harder or 1) > _FAR_HARDER:
            warnings.append(
                "Every public score is far worse than validation foretells. Either the test rows"
                " differ from the training rows, or the metric or a score is wrong."
            )
    return Caveats(contradictions=found, warnings=warnings)


def known_split(knowledge: Knowledge) -> PublicRows | None:
    is_stated = knowledge.public_order is not None and np.ptp(knowledge.public_order) > 0
    if is_stated or knowledge.late_rows_are_public is False:
        return "earliest"
    return "random" if knowledge.late_rows_are_public else None


def split_warnings(pinned: Pinned, knowledge: Knowledge) -> list[str]:
    if knowledge.public_order is not None and knowledge.late_rows_are_public:
        return [
            "A probe's score shows that some of the latest test rows are public. If `public_by`"
            " says that only the earliest are, clear it."
        ]
    if not knowledge.scored or known_split(knowledge) or not knowledge.dataset.test_is_later:
        return []
    return [
        "The test rows come later than the training rows, and the public ones are taken to be a"
        " random sample of them. If they are the earliest, forecasts are far too sure. "
        + ("" if pinned.has_ladder else "A round of planned probes finds that out. ")
        + "If the rules say so, set `public_by`."
    ]
