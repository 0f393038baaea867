# conda-forge has no Nsight Systems package, but Nsight Compute carries its whole command line.
from_conda nsight-compute=2026.1.0.9
provide nsys "$(echo "$PREFIX"/nsight-compute-*/host/target-linux-*/nsys)"
