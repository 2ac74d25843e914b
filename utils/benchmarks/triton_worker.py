"""Runs in Triton's Python: compiles a kernel of triton_peer.py, each time from an empty cache.

Usage: triton_worker.py PEER_FOLDER CHIP KERNEL SIZE COUNT OUTPUT
Prints the record of each compile as a line of JSON.
"""

import importlib
import json
import sys
from pathlib import Path


def main() -> None:
    folder, chip, kernel, size, count, output = sys.argv[1:]
    sys.path.insert(0, folder)
    peer = importlib.import_module("triton_peer")
    for _ in range(int(count)):
        code, record = peer.build(kernel, chip, peer.TILINGS[chip][kernel], int(size))
        Path(output).write_bytes(code)
        print(json.dumps(record))


if __name__ == "__main__":
    main()
