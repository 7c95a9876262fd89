// Package upstream runs Gardener's own code against a sandbox, for tests and
// benchmarks: gardenlet's client for Workers, and the generic actuator with a
// delegate for the simulated cloud or provider-openstack's own.
//
//	seed, err := upstream.NewSeed(ctx, config)
//	stop, err := seed.StartActuator(ctx, log, "sim")
//	shoot := seed.NewShoot("shop", upstream.Pool("cpu", 3, 6, "north-a", "north-b", "north-c"))
//	err = shoot.Prepare(ctx)
//	err = shoot.Reconcile(ctx)
package upstream
