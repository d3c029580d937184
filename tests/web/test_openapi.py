"""Schemathesis sends what the OpenAPI document allows, and what it does not."""

import os
import subprocess
import sys

from lookalike import Collection

CHECKS = (
    "not_a_server_error,status_code_conformance,content_type_conformance,"
    "response_schema_conformance"
)
EXAMPLES = os.environ.get("SCHEMATHESIS_EXAMPLES", "10")


def test_no_request_gives_a_server_error_or_an_undocumented_reply(serve, folder, tmp_path):
    collection = Collection(folder, model="none")
    collection.update()
    first, second, third, _ = collection.entries()
    collection.label("0", [first, second], unlike=third)
    address = serve(collection).address

    # Updating comes last, since it may exclude every image.
    for choice in "--exclude-path", "--include-path":
        line = [sys.executable, "-m", "schemathesis.cli", "run", f"{address.origin}/openapi.json"]
        line += ["--header", f"Authorization: Bearer {address.token}", choice, "/api/update"]
        line += ["--checks", CHECKS, "--phases", "coverage,fuzzing", "--max-examples", EXAMPLES]
        line += ["--seed", "1", "--generation-database", "none", "--suppress-health-check", "all"]
        done = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        assert "passed" in done.stdout
