# shellcheck shell=bash disable=SC2034,SC2154
# Sourced with $scripts set. Sets $spark_submit (empty if there is none) and $python.

venv=${scripts%/*}/.venv/bin
if [ -n "${SPARK_HOME-}" ]; then
    spark_submit=$SPARK_HOME/bin/spark-submit
else
    spark_submit=$(command -v spark-submit || command -v "$venv/spark-submit" || true)
fi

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
