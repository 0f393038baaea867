# async-profiler's own reader.
from_maven tools.profiler:jfr-converter:4.5
provide jfr-converter "$PREFIX/jfr-converter-4.5.jar"
