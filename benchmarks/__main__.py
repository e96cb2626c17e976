"""`python -m benchmarks TOPIC [PART...]` runs the `PARTS` of benchmarks/TOPIC.py, all of them by default."""

import argparse
import importlib
from pathlib import Path

TOPICS = sorted(
    path.stem for path in Path(__file__).parent.glob("[a-z]*.py") if "\nPARTS = " in path.read_text()
)

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("topic", choices=TOPICS)
    parser.add_argument("parts", nargs="*")
    arguments = parser.parse_args()
    parts = {part.__name__: part for part in importlib.import_module(f"benchmarks.{arguments.topic}").PARTS}
    if not parts.keys() >= set(arguments.parts):
        parser.error(f"the parts of {arguments.topic} are {', '.join(parts)}")
    for name in arguments.parts or parts:
        parts[name]()
