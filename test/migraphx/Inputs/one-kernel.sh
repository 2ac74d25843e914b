#!/usr/bin/env bash
# Usage: one-kernel.sh FILE TEMPORARY
# The file verifies on the emulator as one launch with no workspace, and through the
# rocMLIR-compatible API its best guess compiles.
set -euo pipefail
flags=(--workspace off --atomics on)
gabbro compile "$1" "${flags[@]}" -o "$2.hsaco" --manifest "$2.json"
[[ $(grep -c '"kernel"' "$2.json") == 1 ]]
gabbro run "$2.hsaco" --manifest "$2.json" --reference "$1" --device emu --verify
rocmlir_probe best "$1" 0
