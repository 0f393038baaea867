from_conda golangci-lint=2.12.2
provide golangci-lint "$PREFIX/bin/golangci-lint"
