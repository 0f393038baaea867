#!/bin/sh
# Usage: build-dotnet.sh SDK_ROOT OUT
set -eu
sdk=$1 out=$2 here=$(dirname "$0")

cp "$here/../../../testdata/dotnet/Work.runtimeconfig.json" "$out/Orders.runtimeconfig.json"
set --
for name in Private.CoreLib Runtime Console; do
  set -- "$@" "-reference:$(echo "$sdk"/shared/Microsoft.NETCore.App/*/System.$name.dll)"
done
"$sdk/dotnet" "$sdk"/sdk/*/Roslyn/bincore/csc.dll -nologo -optimize -out:"$out/Orders.dll" "$@" "$here/Orders.cs"
