# The machine's, from Debian's linux-perf or its like: unpacked alone, it would lack a dozen libraries.
perf --version || unavailable "install perf: Debian calls it linux-perf"
provide perf "$(command -v perf)"
