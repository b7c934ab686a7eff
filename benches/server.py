"""A stdio server that serves the view in the file named by its first argument."""

import json
import sys
from pathlib import Path

from inputs import create_results

ENVELOPE = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}

results = create_results(Path(sys.argv[1]).read_text())
for line in sys.stdin:
    request = json.loads(line)
    if "id" in request:
        result = results[request["method"]] | ENVELOPE
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
