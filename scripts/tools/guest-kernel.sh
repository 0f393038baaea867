# A kernel with cgroup v2 to boot under qemu, and a shell for it. Debian serves only its newest build.
from_debian busybox-static "$(apt-cache depends linux-image-cloud-amd64 | sed -n 's/.*Depends: //p')"
provide guest-kernel "$(find "$PREFIX" -name 'vmlinuz-*')"
provide busybox "$(find "$PREFIX" -type f -name busybox -path '*/bin/*')"
