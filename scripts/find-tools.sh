# shellcheck shell=bash disable=SC2154
# This is sourced with $scripts set. It finds a Python, and defines run_tool, which runs this checkout's code with it.

venv=${scripts%/*}/.venv/bin
export PATH=$PATH:$venv # The checkout's own spark-submit is the last choice.
if [ -n "${SPARK_HOME-}" ]; then
    spark_submit=$SPARK_HOME/bin/spark-submit
else
    spark_submit=$(command -v spark-submit || true)
fi

# Sets $python to the first Python 3.11 or newer for which the expression $1 is true.
first_python() {
    # pip puts spark-submit beside its Python. PYSPARK_PYTHON may name one that only the executors have.
    for python in "${PYSPARK_DRIVER_PYTHON-}" "${PYSPARK_PYTHON-}" "${spark_submit:+${spark_submit%/*}/python3}" \
        python3 "$venv/python3"; do
        if "$python" -c "import importlib.util, sys; sys.exit(not (sys.version_info >= (3, 11) and $1))" 2>/dev/null; then
            return 0
        fi
    done
    return 1
}

# A machine that only submits in cluster mode needs no packages.
if ! first_python 'importlib.util.find_spec("numba")' && ! first_python True; then
    echo "freqpairs: error: found no Python 3.11 or newer. Activate its environment, or set PYSPARK_DRIVER_PYTHON" >&2
    exit 1
fi

# run_tool MODULE NAME ARGUMENT... calls the module's main(NAME), whether or not freqpairs is installed.
# The checkout does not go on PYTHONPATH, which Spark would hand on to the driver and the workers.
run_tool() {
    local code="import sys; sys.path.insert(0, sys.argv.pop(1)); from $1 import main; sys.exit(main('$2'))"
    shift 2
    exec "$python" -P -c "$code" "${scripts%/*}" "$@"
}
