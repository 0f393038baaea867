from_debian gosu
provide gosu "$PREFIX/usr/sbin/gosu"
