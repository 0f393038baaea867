# The reference for init behaviour. Debian 11 to 13 all ship 0.19.0.
from_debian tini
provide tini "$PREFIX/usr/bin/tini-static"
