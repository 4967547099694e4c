package webhook

import "net/http"

// shedding has each caller close its connection once the replica is leaving. The API server does not repeat an
// admission, so a kept-alive connection that we closed under it would let a pod through unshaped.
func shedding(next http.Handler, leaving <-chan struct{}) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if isClosed(leaving) {
			w.Header().Set("Connection", "close")
		}
		next.ServeHTTP(w, r)
	})
}

func isClosed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}
