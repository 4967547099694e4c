package serve

import (
	"net/http"
	"strings"

	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/healthz"

	"github.com/podtide/podtide/controllers/hours"
)

func hoursComponent(config *rest.Config, base ctrl.Options, options Options, shared *process) (ctrl.Manager, healthz.Checker, error) {
	// Every workload is written at the same moment, so the rate is bounded here. Each kind has this allowance.
	config, eventSlots := rest.CopyConfig(config), make(chan struct{}, 2)
	config.QPS, config.Burst = 150, 300
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return fewEvents{next, eventSlots} })
	base.Cache, base.NewCache = hours.CacheOptions(), shared.pods.NewCache
	manager, err := ctrl.NewManager(config, base)
	if err != nil {
		return nil, nil, err
	}
	return manager, nil, hours.Add(manager, hours.Options{
		Namespace: options.Namespace,
		Scalable:  options.Scalable,
		Now:       shared.hoursNow,
	})
}

// fewEvents bounds the Events in flight. The recorder sends each from a goroutine of its own, and at a boundary
// thousands would queue in a slow API server ahead of the writes that matter, and of the leader's Lease.
type fewEvents struct {
	next  http.RoundTripper
	slots chan struct{}
}

// WrappedRoundTripper lets client-go reach the transport, which it otherwise warns of at each timeout.
func (f fewEvents) WrappedRoundTripper() http.RoundTripper { return f.next }

func (f fewEvents) RoundTrip(request *http.Request) (*http.Response, error) {
	if strings.Contains(request.URL.Path, "/apis/events.k8s.io/") {
		select {
		case f.slots <- struct{}{}:
			defer func() { <-f.slots }()
		case <-request.Context().Done():
			return nil, request.Context().Err()
		}
	}
	return f.next.RoundTrip(request)
}
