#!/bin/sh
# Usage: publish.sh SDK_ROOT APP OUT
# Lays the app out as `dotnet publish --self-contained` does, which would need a runtime pack from NuGet.
set -eu
sdk=$1 app=$2 out=$3
umask 022

cp -L "$sdk"/shared/Microsoft.NETCore.App/*/* "$sdk"/host/fxr/*/libhostfxr.so "$app/Work.dll" "$out"
rm "$out/Microsoft.NETCore.App.deps.json"
echo '{"runtimeOptions": {}}' >"$out/Work.runtimeconfig.json"

# The template has a placeholder, the SHA-256 of "foobar", where the assembly's name goes.
cp "$sdk"/sdk/*/AppHostTemplate/apphost "$out/Work"
offset=$(grep -abo "$(printf foobar | sha256sum | cut -c-64)" "$out/Work" | cut -d: -f1)
printf 'Work.dll\0' | dd of="$out/Work" bs=1 seek="$offset" conv=notrunc status=none
chmod 755 "$out/Work"
