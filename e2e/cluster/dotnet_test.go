//go:build cluster

package cluster

import "testing"

func (c cluster) testDotnetPod(t *testing.T) {}
