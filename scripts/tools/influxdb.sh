from_debian influxdb
provide influxdb "$PREFIX/usr/bin/influxd"
