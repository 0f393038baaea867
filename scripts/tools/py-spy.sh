from_conda py-spy=0.4.2
provide py-spy "$PREFIX/bin/py-spy"
