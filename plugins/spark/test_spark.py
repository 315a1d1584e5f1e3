"""Runs the job on real Spark with two executors. DISTILL names the binary."""

import json
import os
import shlex
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import pyspark

DISTILL = os.path.abspath(os.environ["DISTILL"])
JOB = Path(__file__).with_name("distill_spark.py").absolute()
SPARK_HOME = Path(pyspark.__file__).parent
RULES = ["Always use pnpm, not npm.", "Never push to main.", "Always call the café module “kiosk” in docs."]
MERGES = [[], ["--json"], ["audit"], ["audit", "--json"]]
SESSIONS, TURNS, PARTITIONS = 8, 3, 4


def turn(number: int, session: str) -> str:
    """A prompt and its response. A fork holds the same turns under another session."""
    shared = {"sessionId": session, "cwd": "/home/dev/shop", "timestamp": f"2026-03-01T10:{number:02}:00Z"}
    prompt = {"role": "user", "content": f"Fix ticket {number}. {RULES[number % len(RULES)]}"}
    usage = {"input_tokens": 4000 * (number + 1), "output_tokens": 50}
    response = {"id": f"msg_{number}", "role": "assistant", "model": "claude-sonnet-4-5", "usage": usage}
    response |= {"content": [{"type": "text", "text": "Done."}], "stop_reason": "end_turn"}
    records = [
        {"parentUuid": None, "type": "user", "uuid": f"u{number}", "message": prompt},
        {"parentUuid": f"u{number}", "type": "assistant", "uuid": f"a{number}", "message": response},
    ]
    return "".join(json.dumps(record | shared, separators=(",", ":")) + "\n" for record in records)


class SparkTest(unittest.TestCase):
    def setUp(self) -> None:
        self.root = Path(self.enterContext(tempfile.TemporaryDirectory())).resolve()
        self.logs, self.partials, self.events = self.root / "the logs", self.root / "the parts", self.root / "events"
        for folder in (self.logs, self.events, self.root / "home/.config/distill"):
            folder.mkdir(parents=True)
        # The merge refuses the partials unless the executors find both of these.
        (self.root / "home/.config/distill/config.toml").write_text('ignore = ["lorem"]\n')
        (self.root / "distill.toml").write_text('ignore = ["ipsum"]\n')
        self.environment = {name: os.environ[name] for name in ("PATH", "JAVA_HOME") if name in os.environ} | {
            "HOME": str(self.root / "home"),
            "PYSPARK_PYTHON": sys.executable,
            "SPARK_HOME": str(SPARK_HOME),
            "SPARK_LOCAL_IP": "127.0.0.1",
        }
        sessions = {f"session-{index}": range(index * TURNS, (index + 1) * TURNS) for index in range(SESSIONS)}
        # The fork is listed last and its original first, so they fall into different partitions.
        sessions["session-fork"] = [*sessions["session-0"], SESSIONS * TURNS]
        for session, numbers in sessions.items():
            (self.logs / f"{session}.jsonl").write_text("".join(turn(number, session) for number in numbers))
        (self.root / "paths").write_text("".join(f"{self.logs / session}.jsonl\n" for session in sessions))

    def execute(self, *command: str | Path) -> subprocess.CompletedProcess[bytes]:
        return subprocess.run(
            command, cwd=self.root, env=self.environment, input=b"", capture_output=True, timeout=600, check=False
        )

    def output(self, result: subprocess.CompletedProcess[bytes]) -> bytes:
        self.assertEqual(result.returncode, 0, result.stderr.decode(errors="replace")[-4000:])
        return result.stdout

    def alone(self, *merge: str) -> bytes:
        return self.output(self.execute(DISTILL, *merge, "--project", self.logs))

    def submit(self, distill: str | Path, *merge: str) -> subprocess.CompletedProcess[bytes]:
        settings = {
            "spark.cores.max": 2,
            "spark.scheduler.minRegisteredResourcesRatio": 1,
            "spark.scheduler.maxRegisteredResourcesWaitingTime": "300s",
            "spark.ui.enabled": "false",
            "spark.eventLog.enabled": "true",
            "spark.eventLog.compress": "false",
            "spark.eventLog.rolling.enabled": "false",
            "spark.eventLog.dir": self.events,
        }
        spark = [SPARK_HOME / "bin/spark-submit", "--master", "local-cluster[2,1,1024]"]
        spark += [word for name, value in settings.items() for word in ("--conf", f"{name}={value}")]
        options = ["--distill", distill, "--partitions", str(PARTITIONS)]
        return self.execute(*spark, JOB, "paths", self.partials, *options, "--", *merge)

    def failing(self, condition: str) -> Path:
        """A binary whose `map` prints its rows and half a line and then fails, whenever `condition` holds."""
        script, real = self.root / "failing distill", shlex.quote(DISTILL)
        failure = f'{real} "$@"; echo \'{{"partial":\'; exit 1'
        script.write_text(f'#!/bin/sh\nif [ "$1" = map ] && {condition}; then {failure}; fi\nexec {real} "$@"\n')
        script.chmod(0o755)
        return script

    def check_run(self, failures: int) -> None:
        events = [json.loads(line) for log in self.events.glob("app-*") for line in log.read_bytes().splitlines()]
        tasks = [event["Task Info"] for event in events if event["Event"] == "SparkListenerTaskEnd"]
        self.assertEqual(len({task["Executor ID"] for task in tasks}), 2)
        self.assertEqual((len(tasks), sum(task["Failed"] for task in tasks)), (PARTITIONS + failures, failures))

        parts = sorted(self.partials.glob("part-*"))
        holding = [[part for part in parts if name in part.read_bytes()] for name in (b"session-0", b"session-fork")]
        self.assertEqual(holding, [parts[:1], parts[-1:]])
        for merge in MERGES:
            with self.subTest(merge=merge):
                self.assertEqual(self.output(self.execute(DISTILL, *merge, "--partials", *parts)), self.alone(*merge))

    def test_output_equals_a_single_process(self) -> None:
        rules = self.output(self.submit(DISTILL))
        self.assertEqual(rules, self.alone())
        self.assertIn("pnpm", rules.decode())
        self.assertIn("café", rules.decode())
        self.check_run(failures=0)

    def test_a_retried_task_counts_once(self) -> None:
        audit = self.output(self.submit(self.failing("mkdir failed-once 2>/dev/null"), "audit"))
        self.assertEqual(audit, self.alone("audit"))
        turns = SESSIONS * TURNS + 1
        self.assertIn(f"{turns} prompts, {turns} responses", audit.decode())
        self.check_run(failures=1)

    def test_a_task_that_keeps_failing_stops_the_job(self) -> None:
        result = self.submit(self.failing("true"), "--out", "CLAUDE.md")
        self.assertNotEqual(result.returncode, 0)
        self.assertIn(b"PIPE_FUNCTION_EXITED", result.stdout + result.stderr)
        self.assertFalse((self.root / "CLAUDE.md").exists())


if __name__ == "__main__":
    unittest.main()
