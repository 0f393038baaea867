# Only Spark's jars and scripts are needed, not Python.
from_conda --no-deps pyspark=4.1.2
provide cluster-spark "$(dirname "$(find "$PREFIX" -type d -path '*/pyspark/jars')")"
