#!/bin/sh
# Makes profwrap the first word of the executor's CMD in Spark's Kubernetes entrypoint.sh. It knows the form that Spark
# 3.1 to 4.x and the official images share, changes nothing in any other, and may be run again.
set -eu

usage() {
  echo "usage: patch-entrypoint.sh [--driver] [ENTRYPOINT [PROFWRAP]]"
  echo "  --driver    patch the driver's CMD too"
  echo "  ENTRYPOINT  default: /opt/entrypoint.sh"
  echo "  PROFWRAP    its path in the image; default: /usr/bin/profwrap"
}

refuse() {
  echo "patch-entrypoint.sh: $1; nothing was changed. To fix: $2" >&2
  exit 1
}

roles=executor
case ${1-} in
  --driver) roles="executor driver" && shift ;;
  -h | --help) usage && exit ;;
  -*) usage >&2 && exit 2 ;;
esac
entrypoint=${1:-/opt/entrypoint.sh}
profwrap=${2:-/usr/bin/profwrap}

case $profwrap in
  *[!A-Za-z0-9/._-]* | [!/]*) refuse "$profwrap is not a plain absolute path" "use one of letters, digits and / . _ -" ;;
esac
[ -f "$entrypoint" ] && [ -w "$entrypoint" ] ||
  refuse "$entrypoint is not a file that this user may write" "give the entrypoint's path, and run this after USER root"

# A role's branch must hold one line "CMD=(" whose next word is the role's program, and CMD must be what is executed.
patched=$(awk -v roles="$roles" -v profwrap="$profwrap" '
  BEGIN {
    wanted = split(roles, list, " ")
    program["executor"] = "java\"?$"
    program["driver"] = "spark-submit\"?$"
    mark = "# added by patch-entrypoint.sh"
  }
  { line = $0; gsub(/^[ \t]+|[ \t\r]+$/, "", line) }
  awaiting && index(line, mark) { next }
  awaiting && line != "" && line !~ /^#/ {
    awaiting = 0
    split(line, words, /[ \t]+/)
    if (words[1] ~ program[role]) {
      match($0, /^[ \t]*/)
      printf "%s%s -- %s%s\n", substr($0, 1, RLENGTH), profwrap, mark, ($0 ~ /\r$/ ? "\r" : "")
      found[role]++
    }
  }
  { for (i = 1; i <= wanted; i++) if (line == list[i] ")") role = list[i] }
  role != "" && line == "CMD=(" { awaiting = 1 }
  line ~ /;;$/ { role = "" }
  line ~ /^exec .*"\$[{]CMD\[@\][}]"/ { executed = 1 }
  { print }
  END {
    for (i = 1; i <= wanted; i++) if (found[list[i]] != 1) exit 1
    exit !executed
  }
' "$entrypoint") ||
  refuse "$entrypoint does not have a form that this script knows" "put '$profwrap --' before java by hand, or copy profwrap over /usr/bin/tini"

if [ "$patched" = "$(cat "$entrypoint")" ]; then
  echo "$entrypoint is patched already"
else
  printf '%s\n' "$patched" >"$entrypoint" # In place, which keeps its owner and mode.
  echo "patched $entrypoint"
fi
