# A real tool for the custom profiler to wrap an app in.
from_conda strace
provide strace "$PREFIX/bin/strace"
