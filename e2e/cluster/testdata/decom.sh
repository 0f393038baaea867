#!/bin/bash
# The preStop hook, doing what Spark's does: it sends SIGPWR to the executor, found as the process named java.
pid=$(ps -C java -o pid=,args= | awk '/Executor/ { last = $1 } END { print last }')
kill -s PWR "$pid"
tail --pid="$pid" -s 0.1 -f /dev/null
