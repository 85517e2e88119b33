import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from placewalk import kernels

HEAD = "from placewalk.kernels.compiling import kernel\n"
PROGRAM = "import logging; logging.basicConfig(level='INFO'); from placewalk.outer import outer; print(outer())"

pytestmark = pytest.mark.slow


@pytest.fixture
def run(tmp_path):
    """Runs a kernel that calls one in another file, and returns its result and its log."""
    package = tmp_path / "placewalk"
    shutil.copytree(Path(kernels.__file__).parent, package / "kernels")
    (package / "__init__.py").write_text("__version__ = 0")
    (package / "outer.py").write_text(f"{HEAD}from placewalk.inner import inner\n@kernel\ndef outer(): return inner()")

    def run(number, cache_folder=""):
        (package / "inner.py").write_text(f"{HEAD}@kernel\ndef inner(): return {number}")
        variables = os.environ | {"NUMBA_CACHE_DIR": cache_folder, "XDG_CACHE_HOME": os.devnull}
        command = [sys.executable, "-Bc", PROGRAM]
        done = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True, check=True)
        return int(done.stdout), done.stderr

    return run


def test_an_edit_to_a_kernel_in_another_file_is_noticed(run):
    results = [run(1), run(1), run(2)]
    assert [(number, "Compiling" in log) for number, log in results] == [(1, True), (1, False), (2, True)]


def test_a_prebuilt_cache_is_read_where_another_folder_is_written(run):
    run(1)
    assert run(1, os.devnull) == (1, "")


def test_having_no_writable_folder_is_reported(run, tmp_path):
    (tmp_path / "placewalk" / "__pycache__").touch()  # A file in its place stops even root from writing there.
    number, log = run(1)
    assert number == 1
    assert "NUMBA_CACHE_DIR" in log
