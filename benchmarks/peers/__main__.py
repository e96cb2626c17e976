"""Runs the calls that `benchmarks.harness.Peer` sends, in one process so that warm-ups count."""

import importlib
import os
import pickle
import sys

# Peers print progress, so the replies get the real standard output to themselves.
replies = os.fdopen(os.dup(1), "wb")
os.dup2(2, 1)

while sys.stdin.buffer.peek():
    name, arguments, options = pickle.load(sys.stdin.buffer)
    module, function = name.split(".")
    call = getattr(importlib.import_module(f"benchmarks.peers.{module}"), function)
    pickle.dump(call(*arguments, **options), replies)
    replies.flush()
