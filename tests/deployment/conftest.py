import json
import os
import shutil
import subprocess

import pytest

from tests.support import ROOT


@pytest.fixture
def compose(tmp_path):
    """Reads compose files as Docker Compose does, away from any `.env` of the checkout."""
    if not shutil.which("docker-compose"):
        pytest.skip("needs docker-compose")

    def read(*files, **variables):
        command = ["docker-compose", "--project-directory", tmp_path]
        command += [f"--file={ROOT / file}" for file in ("docker-compose.yml", *files)]
        env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), **variables}
        text = subprocess.check_output([*command, "config", "--format=json"], env=env)
        return json.loads(text)

    return read
