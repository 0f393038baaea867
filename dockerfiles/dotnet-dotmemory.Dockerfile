# An image built from dotnet.Dockerfile, with dotMemory added. It profiles once PROFWRAP_PROFILER is dotmemory.
# JetBrains' license terms apply to the tool.
#
#   docker build -f dockerfiles/dotnet-dotmemory.Dockerfile --build-arg BASE=app -t app-dotmemory bin
ARG BASE=app

FROM docker.io/library/alpine:3 AS tool
ADD https://www.nuget.org/api/v2/package/JetBrains.dotMemory.Console.linux-x64 /package.zip
# A NuGet package keeps no file modes.
RUN unzip -q /package.zip -d /dotmemory && chmod -R a+rx /dotmemory

FROM ${BASE}
COPY --from=tool /dotmemory /opt/dotmemory
