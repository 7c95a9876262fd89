// Package upstream runs Gardener's own generic actuator against the simulated
// cloud, for tests of adoption and for benchmarks.
package upstream
