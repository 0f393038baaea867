from_debian time
provide time "$PREFIX/usr/bin/time"
