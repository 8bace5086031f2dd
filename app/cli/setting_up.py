"""Making a competition from its downloads."""

import re
from typing import Any

from app.cli.column_roles import guess_roles, needs_labels
from app.cli.downloads import Download
from app.tables.preview import Preview, preview
from leadline import ApiError, Client, Competition
from leadline.cli.output import say

_FILES_TO_NAME = 50


def set_up(client: Client, found: Download, rules: dict[str, Any], reading: Any) -> Competition:
    """Make it whole or not at all, so that the command can simply be run again."""
    tables, passed_over = dict(found.tables), list(found.passed_over)
    if not {"id_column", "target"} <= rules.keys():
        previews: dict[str, Preview] = {
            name: preview(path) for name, path in tables.items() if name != "events"
        }
        if "train_labels" in tables and not needs_labels(previews, rules):
            passed_over.append(tables.pop("train_labels").name)
            del previews["train_labels"]
        task_types = {each["name"]: each["task_type"] for each in client.metrics()}
        has_class_columns = task_types.get(rules["metric"]) in ("probabilities", None)
        rules = guess_roles(previews, rules, has_class_columns=has_class_columns) | rules
    for name in passed_over[:_FILES_TO_NAME]:
        say(f"Passing over {name}")
    if others := passed_over[_FILES_TO_NAME:]:
        say(f"Passing over {len(others):,} more files")

    if not tables.keys() & {"train", "solution"}:
        say(
            "No file is named like train.csv. To train models, add it with `leadline upload train`."
        )

    slug = re.sub(r"[^A-Za-z0-9._-]+", "-", found.name).strip("._-")
    rules = {"slug": slug} | rules
    competition = client.create_competition(**rules)
    try:
        for table, path in tables.items():
            say(f"Uploading {path.name} as {table}")
            try:
                stored = competition.upload_table(table, path, skip_unlabelled=True, **reading)
            except ApiError as error:
                say(f"{path.name} was refused, so the competition was not made.")
                if "`positive_class`" in str(error):
                    say("Name the positive class with --positive-class.")
                raise
            if skipped := stored["skipped_rows"]:
                say(f"Left out {skipped:,} rows with no target that the metric can take.")
    except BaseException:
        competition.delete()
        raise
    return competition


def describe_roles(rules: Any) -> str:
    def named(role: str, names: str | list[str]) -> str:
        if isinstance(names, str):
            return f"the {role} {names!r}"
        return f"the {role}s {', '.join(map(repr, names))}"

    ids = named("id column", rules["id_column"]) if rules["id_column"] else "row numbers for ids"
    return f"{ids} and {named('target', rules['target'])}"
