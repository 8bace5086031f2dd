# /// script
# requires-python = ">=3.14"
# dependencies = ["mlflow==3.19.0", "psycopg[binary]"]
# ///
"""MLflow's tracking server, with its telemetry off. Its pins do not fit the project's lock file.

Takes the options of `mlflow server`.
"""

import os
import sys

os.environ |= {"MLFLOW_DISABLE_TELEMETRY": "true", "DO_NOT_TRACK": "true"}
# Its background job runners have nothing to do with metrics, and would take from its cores.
os.environ["MLFLOW_SERVER_ENABLE_JOB_EXECUTION"] = "false"
os.execv(sys.executable, [sys.executable, "-m", "mlflow", "server", *sys.argv[1:]])
