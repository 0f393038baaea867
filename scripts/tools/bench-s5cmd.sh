from_conda s5cmd=2.3.0
provide s5cmd "$PREFIX/bin/s5cmd"
