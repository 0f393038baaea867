#!/usr/bin/env bash
# Runs a command, as root, in namespaces and cgroups where a kubelet can change nothing of the machine's, and from
# which no network can be reached. `go test -exec` runs this package's tests in it.
set -euo pipefail

enter() {
  local state=$1 hierarchies target type options
  shift
  hierarchies=$(grep ' /sys/fs/cgroup/' /proc/mounts)
  umount --recursive --lazy /sys # In our own mount namespace. A JVM would trip over mounts that were merely covered.
  mount -t sysfs -o ro sysfs /sys
  mount -t tmpfs tmpfs /sys/fs/cgroup
  while read -r _ target type options _; do # Mounted again, each has our own cgroup as its root.
    mkdir "$target"
    [ "$type" = cgroup ] || options=rw
    mount -t "$type" -o "$options" "$type" "$target"
  done <<<"$hierarchies"

  mount -t tmpfs tmpfs /run
  mkdir "$state"/{lib,log,sysctl}
  mount --bind "$state/lib" /var/lib
  mount --bind "$state/log" /var/log

  mount --bind /proc/sys/net /proc/sys/net
  mount --rbind /proc/sys /proc/sys
  mount -o remount,bind,ro /proc/sys
  # The kubelet insists on these values. It gets files that say so.
  for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
    kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
    file=$state/sysctl/$(basename "${setting%=*}")
    echo "${setting#*=}" >"$file"
    mount --bind "$file" "/proc/sys/${setting%=*}"
  done
  mount --make-rshared /

  hostname localhost
  ip link set lo up
  # This shell stays as PID 1, to reap. When it exits, the kernel ends all that is left.
  IN_CLUSTER_SANDBOX=1 "$@"
}

if [ "${1-}" = --inside ]; then
  shift
  enter "$@"
  exit
fi

# Outside a sandbox the tests skip, and say what they need.
[ "$(id -u)" = 0 ] && [ -d /sys/fs/cgroup/memory ] || exec "$@"

state=$(mktemp -d /var/tmp/profwrap-cluster-XXXXXX)
groups=()
cleanup() {
  for group in "${groups[@]}"; do find "$group" -depth -type d -exec rmdir {} + || true; done
  rm -rf "$state"
}
trap cleanup EXIT

while IFS=: read -r _ controllers path; do
  controllers=${controllers#name=}
  parent=/sys/fs/cgroup/${controllers:-unified}$path
  [ -d "$parent" ] || continue
  group=$parent/$(basename "$state")
  mkdir "$group"
  groups+=("$group")
  if [ "$controllers" = cpuset ]; then
    for file in cpuset.cpus cpuset.mems; do cat "$parent/$file" >"$group/$file"; done
  fi
done </proc/self/cgroup

(
  for group in "${groups[@]}"; do echo "$BASHPID" >"$group/cgroup.procs"; done
  exec setpriv --pdeathsig KILL unshare --pid --fork --kill-child --net --mount --uts --ipc --cgroup --mount-proc "$0" --inside "$state" "$@"
)
