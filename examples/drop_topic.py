#!/usr/bin/env python3
"""A script stage that drops every candidate whose text mentions one of the given words.

distill --stage 'rank=python3 examples/drop_topic.py commit branch'
"""

import json
import sys


def main(words: list[str]) -> None:
    for line in sys.stdin.buffer:
        text: str = json.loads(line)["text"].casefold()
        if not any(word.casefold() in text for word in words):
            sys.stdout.buffer.write(line)


if __name__ == "__main__":
    main(sys.argv[1:])
