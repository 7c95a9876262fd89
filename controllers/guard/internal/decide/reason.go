package decide

// Reason says why. It is the reason of Events and a label of metrics, so the set is closed.
type Reason string

// Reasons for which an eviction is none of the guard's business.
const (
	NotReplicated Reason = "NotReplicated"
	NotCordoned   Reason = "NotCordoned"
	NotServing    Reason = "NotServing"
	OthersReady   Reason = "OthersReady"
	OptedOut      Reason = "OptedOut"
	BudgetForbids Reason = "BudgetForbids"
)

// Reasons that tell the course of a hold.
const (
	WaitingForReplacement Reason = "WaitingForReplacement"
	ReplacementReady      Reason = "ReplacementReady"
	WaitingForBudget      Reason = "WaitingForBudget"
	LingeringPod          Reason = "Lingering"
	LingerOver            Reason = "LingerOver"
	EvictedByGuard        Reason = "EvictedByGuard"
	HoldCancelled         Reason = "HoldCancelled"
)

// Reasons for which a pod goes unprotected.
const (
	NotADeployment     Reason = "NotADeployment"
	RecreateStrategy   Reason = "RecreateStrategy"
	NoSurge            Reason = "NoSurge"
	SingleAttachVolume Reason = "SingleAttachVolume"
	SeveralBudgets     Reason = "SeveralBudgets"
	NoRoom             Reason = "NoRoom"
	HoldTimedOut       Reason = "HoldTimedOut"
	NodeDeadline       Reason = "NodeDeadline"
	NodeNotReady       Reason = "NodeNotReady"
	CannotLinger       Reason = "CannotLinger"
	InvalidAnnotation  Reason = "InvalidAnnotation"
	GuardError         Reason = "GuardError"
)

// Warns reports whether the reason means that a workload gets less protection than it should.
func (r Reason) Warns() bool {
	switch r {
	case NotADeployment, RecreateStrategy, NoSurge, SingleAttachVolume, SeveralBudgets, NoRoom, HoldTimedOut,
		NodeDeadline, NodeNotReady, CannotLinger, InvalidAnnotation, GuardError:
		return true
	}
	return false
}
