package v1alpha1

// Annotations that steer the drain guard. Both go on a Deployment or a
// namespace, and the Deployment's wins.
const (
	// AnnotationGuard says when the guard gets a replacement Ready before an
	// eviction: GuardAlways or GuardNever. Without it, the guard protects a
	// Deployment that would be left with no Ready pod.
	AnnotationGuard = "furrow.dev/guard"

	// AnnotationLinger is a duration, such as 90s, for which a pod keeps running
	// after it has left its Services.
	AnnotationLinger = "furrow.dev/linger"
)

// Values of AnnotationGuard.
const (
	// GuardAlways protects a Deployment that would be left with fewer Ready pods than it wants.
	GuardAlways = "always"

	// GuardNever makes every eviction a plain one.
	GuardNever = "never"
)

// Annotations that Furrow's components write for each other.
const (
	// AnnotationHeldSince is on a pod while the guard holds back its eviction,
	// because it waits for its replacement or lingers. The value is the start of
	// the hold, in RFC 3339.
	AnnotationHeldSince = "furrow.dev/held-since"

	// AnnotationDeadline is on a Node that is about to be taken away. The value is
	// that time, in RFC 3339. The guard lets go of the Node's pods early enough
	// for them to use their grace period.
	AnnotationDeadline = "furrow.dev/deadline"
)
