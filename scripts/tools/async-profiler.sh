from_maven tools.profiler:async-profiler:4.5
provide async-profiler "$PREFIX/async-profiler-4.5.jar"
# The last version that prints on the app's stdout, which the driver must refuse.
from_maven tools.profiler:async-profiler:3.0
provide async-profiler-3 "$PREFIX/async-profiler-3.0.jar"
