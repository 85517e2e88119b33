import signal
import subprocess
import sys

import pytest

from placewalk import InputError
from placewalk.atomic import remove_abandoned_drafts, replacing

WRITER = """
import sys
from placewalk.atomic import replacing
with replacing(sys.argv[1]) as draft:
    draft.write_text("personal")
    print(flush=True)
    sys.stdin.read()
"""


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_no_draft_outlives_the_next_run(tmp_path, ending):
    (path := tmp_path / "city[1]").write_text("old")
    with subprocess.Popen(
        [sys.executable, "-c", WRITER, path], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as writer:
        writer.stdout.readline()
        remove_abandoned_drafts(path)
        assert len(list(tmp_path.iterdir())) == 2
        writer.send_signal(ending)
        assert writer.wait() == -ending
    assert (path.read_text(), len(list(tmp_path.iterdir()))) == ("old", 1 + (ending == signal.SIGKILL))
    with replacing(path) as draft:
        draft.write_text("new")
    assert list(tmp_path.iterdir()) == [path]
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL


def test_a_missing_folder_is_named_but_a_writers_own_failure_passes(tmp_path):
    with pytest.raises(InputError, match=r"Cannot write .* No such file"), replacing(tmp_path / "absent" / "file"):
        pass
    with pytest.raises(FileNotFoundError), replacing(tmp_path / "file"):
        (tmp_path / "source").read_text()
    assert list(tmp_path.iterdir()) == []
