from_conda dotnet-runtime=8.0.15
provide dotnet8 "$PREFIX/lib/dotnet"
