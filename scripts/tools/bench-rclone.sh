from_conda rclone=1.73.3
provide rclone "$PREFIX/bin/rclone"
