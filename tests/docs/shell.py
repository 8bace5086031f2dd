"""What the manual's examples need in order to run."""

import os
import re
import shlex
import sys
from pathlib import Path

from tests.processes import LEADLINE

EXAMPLE = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def path_with_kaggle(folder):
    """A PATH that has `leadline`, and a stand-in for Kaggle's command."""
    kaggle, stand_in = folder / "kaggle", Path(__file__).with_name("kaggle_stand_in.py")
    kaggle.write_text(f'#!/bin/sh\nexec {shlex.join([sys.executable, str(stand_in)])} "$@"\n')
    kaggle.chmod(0o755)
    return os.pathsep.join([str(folder), str(LEADLINE.parent), os.environ["PATH"]])
