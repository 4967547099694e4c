package webhook

import "net/http"

// closeConnectionsOnShutdown asks each caller to close its connection once shutdown has begun. The API server doesn't
// retry an admission request, so closing a keep-alive connection from this side could admit a pod unmutated.
func closeConnectionsOnShutdown(next http.Handler, shuttingDown <-chan struct{}) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if isClosed(shuttingDown) {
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
