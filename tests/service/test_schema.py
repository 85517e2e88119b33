import os
import subprocess
import sys

from support.serving import serving

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


def test_no_generated_request_gives_a_500_or_breaks_the_schema(path):
    """Set PLACEWALK_TEST_EXAMPLES for a deeper run."""
    examples = os.environ.get("PLACEWALK_TEST_EXAMPLES")
    options = [
        "--checks",
        CHECKS,
        "--max-examples",
        examples or "8",
        "--phases",
        "coverage,fuzzing" if examples else "fuzzing",
    ]
    with serving(path) as client:
        command = [sys.executable, "-m", "schemathesis.cli", "run", f"{client.base_url}/openapi.json", "--seed", "0"]
        run = subprocess.run([*command, *options], cwd=path.parent, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout
    assert "passed" in run.stdout
    print(run.stdout)
