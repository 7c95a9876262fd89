// Package actuator turns a Worker into objects for machine-controller-manager
// (MCM), and says where they stand. Each pass observes, plans, applies and
// reports, and never waits. It names no cloud.
package actuator
