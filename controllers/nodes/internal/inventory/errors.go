package inventory

import (
	"context"
	"errors"
	"time"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/controllers/nodes/internal/objects"
	"github.com/podtide/podtide/internal/autoscaling/cloud"
)

// deniedTTL is how long a denied write keeps a group from being Ready, if no other write is tried.
const deniedTTL = 10 * time.Minute

// RecordWrite records the result of a call that changes the cloud. Taking inventory only reads, so this is the only way
// for a missing write permission to reach the group's Ready condition.
func (c *Cache) RecordWrite(group *v1alpha1.NodeGroup, err error, now time.Time) {
	CountError(group, err)
	if _, denied := errors.AsType[*cloud.AccessDeniedError](err); err != nil && !denied {
		return
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	e := c.entryFor(group, now)
	if (e.denied == nil) != (err == nil) {
		c.RequestRefresh(group)
	}
	e.denied, e.deniedAt = err, now
}

// DeniedWrite returns the error of a recent write that the cloud denied, or nil.
func (c *Cache) DeniedWrite(group *v1alpha1.NodeGroup, now time.Time) error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	e := c.entryFor(group, now)
	if now.Sub(e.deniedAt) > deniedTTL {
		e.denied = nil
	}
	return e.denied
}

// CountError adds a failed cloud call to podtide_cloud_errors_total.
func CountError(group *v1alpha1.NodeGroup, err error) {
	if reason := errorReason(err); reason != "" {
		objects.CloudErrors.WithLabelValues(group.Name, reason).Inc()
	}
}

// errorReason returns "" for the errors that are part of normal operation.
func errorReason(err error) string {
	switch denied, isDenied := errors.AsType[*cloud.AccessDeniedError](err); {
	case err == nil, errors.Is(err, cloud.ErrScalesByTargetSize), errors.Is(err, cloud.ErrConflict), errors.Is(err, context.Canceled):
		return ""
	case isDenied && denied.Credentials:
		return "credentials"
	case isDenied:
		return "denied"
	case errors.Is(err, cloud.ErrNoCapacity):
		return "no-capacity"
	case errors.Is(err, cloud.ErrQuota):
		return "quota"
	}
	return "other"
}
