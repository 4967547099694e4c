package simulated

import (
	"errors"
	"math/rand/v2"

	"github.com/podtide/podtide/api/v1alpha1"
)

// Neither is a refusal: the caller can't tell whether the call took effect.
var (
	errThrottled = errors.New("the simulated cloud is throttling calls")
	errTimedOut  = errors.New("the call to the simulated cloud timed out")
)

// throttle is called before a call does anything.
func throttle(group *v1alpha1.NodeGroup) error {
	return sometimes(group.Spec.Provider.Simulated.ThrottledPercent, errThrottled)
}

// loseReply is called once a call has taken effect.
func loseReply(group *v1alpha1.NodeGroup) error {
	return sometimes(group.Spec.Provider.Simulated.LostReplyPercent, errTimedOut)
}

func sometimes(percent int32, err error) error {
	if rand.Int32N(100) < percent {
		return err
	}
	return nil
}
