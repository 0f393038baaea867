# The oldest runtime that the dotnet profiler supports.
from_conda dotnet-runtime=3.1.32
provide dotnet3 "$PREFIX/lib/dotnet"
