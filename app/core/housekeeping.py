"""Removing what nothing needs any more. Any process may do it, at any time."""

import logging
import re
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, timedelta

from sqlalchemy import delete, select
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.orm import Session

from app.core import idempotency, sign_ins
from app.core.backend import Access, Backend, Scope
from app.core.identity import ADMIN
from app.db.base import now
from app.db.models import (
    OPEN_STATES,
    Competition,
    DeletedFolder,
    Entry,
    Job,
    Model,
    Output,
    Submission,
    Table,
)
from app.errors import LeadlineError, NotFoundError

logger = logging.getLogger(__name__)

GRACE = timedelta(days=1)
_INTERVAL_SECONDS = 3600
_FIRST_PAUSE_SECONDS = 60
_DIGEST = re.compile(r"[0-9a-f]{64}")
_TOMBSTONE_LIFE = timedelta(days=7)


def needed_files(session: Session, competition_id: int, deleted_since: datetime) -> set[str]:
    """The digests that rows name. A deleted entry is still scored when the solution changes."""
    needed = set[str]()
    of_tables = (Table.original_digest, Table.shared_digest, Table.parsed_digest)
    for column in (*of_tables, Model.cache_digest, Output.digest):
        digests = session.scalars(select(column).filter_by(competition_id=competition_id))
        needed.update(filter(None, digests))
    files = (
        select(
            Submission.digest, Submission.feature, Submission.probabilities, Submission.out_of_fold
        )
        .filter_by(competition_id=competition_id)
        .outerjoin(Entry)
        .where(
            Submission.deleted_at.is_(None)
            | (Submission.deleted_at > deleted_since)
            | Entry.id.is_not(None)
        )
    )
    for digest, feature, probabilities, out_of_fold in session.execute(files):
        if feature is None:
            needed.add(digest)
        if probabilities:
            needed.add(probabilities)
        if out_of_fold:
            needed.add(out_of_fold["digest"])
    return needed


def pinned_files(session: Session, competition_id: int) -> set[str]:
    """The digests that unfinished jobs will read."""
    files = select(Job.files).filter_by(competition_id=competition_id)
    unfinished = session.scalars(files.where(Job.state.in_(OPEN_STATES)))
    return {digest for each in unfinished for digest in each or ()}


def tidy(backend: Backend, grace: timedelta = GRACE) -> int:
    """Returns how many orphaned files it removed."""
    before = now() - grace
    backend.storage.clear_local(before.timestamp() - backend.settings.job_time_limit_seconds)
    with backend.db.write() as session:
        idempotency.forget_old_keys(session)
        sign_ins.forget_expired(session)
        deleted = session.scalars(select(DeletedFolder.name)).all()
    for name in deleted:
        backend.storage.folder(name).delete()
    with backend.db.write() as session:
        session.execute(
            delete(DeletedFolder).where(DeletedFolder.created_at < now() - _TOMBSTONE_LIFE)
        )
    removed = _remove_orphans(backend, before)
    backend.reserve.hold()
    return removed


def make_room(backend: Backend) -> None:
    """Remove deleted files now rather than in a day, if the disk is full."""
    if not (backend.reserve.is_held and backend.has_room()):
        _remove_orphans(backend, now())
        backend.reserve.hold()


def _remove_orphans(backend: Backend, before: datetime) -> int:
    with backend.db.read() as session:
        competitions = session.scalars(select(Competition.id)).all()
    removed = 0
    for competition_id in competitions:
        access = Access(backend, competition_id, ADMIN)
        with suppress(NotFoundError):
            with access.read() as scope:
                folder, used = scope.folder, _in_use(scope, before)
            if (
                orphans := set(filter(_DIGEST.fullmatch, folder.written_before(before.timestamp())))
                - used
            ):
                with access.write() as scope:
                    removed += remove_unused(scope, orphans, before)
    return removed


def _in_use(scope: Scope, deleted_since: datetime) -> set[str]:
    session, competition = scope.session, scope.competition.id
    return needed_files(session, competition, deleted_since) | pinned_files(session, competition)


def remove_unused(scope: Scope, digests: Iterable[str], deleted_since: datetime) -> int:
    """Remove those of the files that nothing needs, and count them.

    Call it under the competition's lock, so that no request can come to name one of them again,
    and before changing any row: a rollback does not bring a file back.
    """
    unused = set(digests) - _in_use(scope, deleted_since)
    for digest in unused:
        scope.folder.remove(digest)
    return len(unused)


def keep_tidy(backend: Backend) -> None:
    """Start cleaning up regularly, in the background."""
    backend.reserve.hold()

    def loop() -> None:
        time.sleep(_FIRST_PAUSE_SECONDS)
        while True:
            try:
                if removed := tidy(backend):
                    logger.info("Removed %s file(s) that nothing needs", removed)
            except (SQLAlchemyError, OSError, LeadlineError) as error:
                logger.warning("Housekeeping failed: %s", error)
            time.sleep(_INTERVAL_SECONDS)

    threading.Thread(target=loop, name="housekeeping", daemon=True).start()
