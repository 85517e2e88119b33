import shutil
import subprocess
import sys

from placewalk.kernels import compiling

HEAD = "from placewalk.kernels.compiling import kernel\n"
PROGRAM = "import logging; logging.basicConfig(level='INFO'); from placewalk.outer import outer; print(outer())"


def test_the_cache_notices_an_edit_to_a_kernel_in_another_file(tmp_path):
    ((package := tmp_path / "placewalk") / "kernels").mkdir(parents=True)
    (package / "__init__.py").touch()
    shutil.copy(compiling.__file__, package / "kernels")
    (package / "outer.py").write_text(f"{HEAD}from placewalk.inner import inner\n@kernel\ndef outer(): return inner()")

    def run(number):
        (package / "inner.py").write_text(f"{HEAD}@kernel\ndef inner(): return {number}")
        done = subprocess.run([sys.executable, "-Bc", PROGRAM], cwd=tmp_path, capture_output=True, text=True)
        return done.stdout.strip(), "Compiling" in done.stderr

    assert [run(1), run(1), run(2)] == [("1", True), ("1", False), ("2", True)]
