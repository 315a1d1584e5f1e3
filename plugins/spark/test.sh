#!/bin/sh
# Lints, type-checks and tests the Spark job. DISTILL names the binary. Needs Python 3.11 or later.
set -eu

DISTILL=$(realpath "${DISTILL:?set DISTILL to the distill binary}")
export DISTILL
cd "$(dirname "$0")/../.."
venv=target/spark-venv

if ! command -v java >/dev/null; then
    sudo=$([ "$(id -u)" = 0 ] || echo sudo)
    $sudo apt-get update -qq
    $sudo apt-get install -y -qq default-jre-headless
fi
[ -x "$venv/bin/pip" ] || python3 -m venv "$venv"
"$venv/bin/pip" install --quiet --disable-pip-version-check pyspark==4.3.0 ruff==0.17.8 mypy==2.5.0

"$venv/bin/ruff" check --no-cache --line-length 120 plugins/spark examples
"$venv/bin/ruff" format --no-cache --line-length 120 --check plugins/spark examples
"$venv/bin/mypy" --strict --cache-dir "$venv/mypy-cache" plugins/spark/distill_spark.py examples/*.py
"$venv/bin/python" plugins/spark/test_spark.py --verbose
