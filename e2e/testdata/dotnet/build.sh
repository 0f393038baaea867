#!/bin/sh
# Usage: build.sh SDK_ROOT RUNTIME_ROOT OUT
# Leaves the app in OUT/app, and in OUT/runtime what a runtime image holds, readable by every user.
# It calls the compiler itself: `dotnet build` is slower, asks NuGet and leaves servers running.
set -eu
sdk=$1 runtime=$2 out=$3 here=$(dirname "$0")
umask 022

mkdir -p "$out/app" "$out/runtime/shared"
cp -RL "$runtime/dotnet" "$runtime/host" "$out/runtime"
cp -RL "$runtime/shared/Microsoft.NETCore.App" "$out/runtime/shared"
cp "$here/Work.runtimeconfig.json" "$out/app"

set --
for name in Private.CoreLib Runtime Console Collections Diagnostics.Process ComponentModel.Primitives; do
  set -- "$@" "-reference:$(echo "$out"/runtime/shared/*/*/System.$name.dll)"
done
"$sdk/dotnet" "$sdk"/sdk/*/Roslyn/bincore/csc.dll -nologo -optimize -out:"$out/app/Work.dll" "$@" "$here/Work.cs"
