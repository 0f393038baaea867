# MinIO's admin client, with which tests make a user that may only write.
from_conda minio-client=2025.08.13.08.35.41
provide mc "$PREFIX/bin/mc"
