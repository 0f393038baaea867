from_maven tools.profiler:async-profiler:4.5
provide async-profiler "$PREFIX/async-profiler-4.5.jar"
