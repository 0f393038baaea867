# A .NET app under profwrap. A plain runtime image is enough: there is no tool to add.
#
#   make build && dotnet publish -o bin/app YOUR_PROJECT
#   docker build -f dockerfiles/dotnet.Dockerfile -t app bin
ARG BASE=mcr.microsoft.com/dotnet/aspnet:10.0
FROM ${BASE}

COPY profwrap /usr/bin/profwrap
COPY app /app
WORKDIR /app
USER 1654:1654

ENTRYPOINT ["/usr/bin/profwrap", "--"]
CMD ["dotnet", "app.dll"]
