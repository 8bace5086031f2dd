"""Writes the client's types from the API's own description. Run it with `make types`."""

import json
import re
import tempfile
from pathlib import Path

from datamodel_code_generator import DataModelType, InputFileType, PythonVersion, generate

from app.core.backend import Backend
from app.server import create_app
from app.settings import Settings

TARGET = Path(__file__).parents[1] / "client" / "leadline" / "types.py"
REQUESTS = ["Adjustment", "CompetitionCreate", "Events", "Rules", "SubmissionChange", "TeamChange"]
HEADER = '"""The shapes of requests and answers. `make types` writes this file."""'


def named_in(part):
    return set(re.findall(r"#/components/schemas/([\w-]+)", json.dumps(part)))


def client_schemas(document):
    """Those of the answers, and of the requests that the client spells out."""
    schemas = document["components"]["schemas"]
    answers = [each["responses"] for path in document["paths"].values() for each in path.values()]
    wanted = named_in(answers) | set(REQUESTS)
    while more := named_in([schemas[name] for name in wanted]) - wanted:
        wanted |= more
    return {name: schemas[name] for name in sorted(wanted) if not name.startswith("Page_")}


def main():
    with tempfile.TemporaryDirectory() as folder:
        settings = Settings(data_dir=Path(folder), database_url=None, storage_url=None)
        document = create_app(Backend(settings)).openapi()
    document |= {"paths": {}, "components": {"schemas": client_schemas(document)}}
    generate(
        json.dumps(document),
        input_file_type=InputFileType.OpenAPI,
        output=TARGET,
        output_model_type=DataModelType.TypingTypedDict,
        target_python_version=PythonVersion.PY_310,
        custom_file_header=HEADER,
        collapse_root_models=True,
        use_closed_typed_dict=False,
        strict_nullable=True,
        formatters=[],
    )


if __name__ == "__main__":
    main()
