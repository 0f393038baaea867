from_conda rclone
provide rclone "$PREFIX/bin/rclone"
