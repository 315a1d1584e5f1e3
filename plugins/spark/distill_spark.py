"""Maps transcripts on a Spark cluster with `distill map`, and merges the partials on the driver.

Arguments after `--` go to the merge: `-- --out CLAUDE.md` writes rules, and `-- audit --json` audits.
The binary, the transcripts, the partials and the working folder must have the same paths on every machine.
"""

import argparse
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from pyspark import SparkContext

# `RDD.pipe` starts with an empty environment, and the merge refuses partials made with other settings.
SETTINGS_VARIABLES = ("PATH", "HOME", "XDG_CONFIG_HOME")
TASKS_PER_CORE = 4


def map_paths(context: SparkContext, distill: str, paths: list[str], partials: Path, partitions: int | None) -> None:
    """Has the executors write one file of partials for each partition. None passes through the driver."""
    # The working folder decides which distill.toml applies.
    script = f"cd {shlex.quote(os.getcwd())} && exec {shlex.quote(distill)} map --no-cache --threads 1"
    environment = {name: os.environ[name] for name in SETTINGS_VARIABLES if name in os.environ}
    shares = context.parallelize(paths, min(len(paths), partitions or TASKS_PER_CORE * context.defaultParallelism))
    lines = shares.pipe(shlex.join(["/bin/sh", "-c", script]), environment, checkCode=True)
    lines.saveAsTextFile(f"file://{partials.absolute()}")


def main(words: list[str]) -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("paths", type=Path, help="a file that lists transcripts or folders of them, one a line")
    parser.add_argument("partials", type=Path, help="a new folder for the partials")
    parser.add_argument("--distill", default="distill", metavar="PATH", help="the binary (default: from the PATH)")
    parser.add_argument("--partitions", type=int, metavar="N", help=f"tasks to run (default: {TASKS_PER_CORE} a core)")
    split = words.index("--") if "--" in words else len(words)
    arguments, merge = parser.parse_args(words[:split]), words[split + 1 :]

    try:
        paths = [line for line in arguments.paths.read_text(encoding="utf-8").split("\n") if line.strip()]
    except (OSError, UnicodeError) as error:
        parser.error(f"cannot read {arguments.paths}: {error}")
    if not paths:
        parser.error(f"{arguments.paths} lists no paths")
    if arguments.partials.exists():
        parser.error(f"{arguments.partials} already exists")
    if arguments.partitions is not None and arguments.partitions < 1:
        parser.error("--partitions must be at least 1")
    distill = os.path.abspath(shutil.which(arguments.distill) or parser.error(f"cannot run {arguments.distill}"))

    with SparkContext(appName="distill") as context:
        map_paths(context, distill, paths, arguments.partials, arguments.partitions)
    parts = sorted(arguments.partials.glob("part-*"))
    if not parts:
        sys.exit(f"the executors' partials are not in {arguments.partials}; it must be on a shared file system")
    return subprocess.run([distill, *merge, "--partials", *parts], check=False).returncode


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
