# The JDK that compiles the sample app, runs it and reads its recordings: the machine's if that is 17 or later.
if javac --release 17 --version; then
  provide jdk "$(dirname "$(dirname "$(readlink -f "$(command -v javac)")")")"
else
  from_conda openjdk=17
  provide jdk "$PREFIX/lib/jvm"
fi
