from_conda s5cmd
provide s5cmd "$PREFIX/bin/s5cmd"
