from_conda dotnet-sdk=10.0.401 dotnet-runtime=10.0.12
provide dotnet "$PREFIX/lib/dotnet"
