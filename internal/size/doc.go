// Package size is the one way to ask for another size of a zone, and says what that size is. The autoscaler's
// server and the CLI store requests through it, and only the planner turns them into replicas.
//
// A zone's size is what its pool should have there, over all its groups and without Furrow's own surge.
// There are two requests: a size for a zone, on the MD of its first choice, and a mark on a Machine that is to go.
package size
