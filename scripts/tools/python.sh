# A version that py-spy knows, which the machine's own may not be.
from_conda python=3.12.11
provide python "$PREFIX"
