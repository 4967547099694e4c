package endpoints

import (
	"hash/crc32"
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podtide/podtide/internal/hours/responder"
)

const portCount = responder.LastPort - responder.FirstPort + 1

// ports gives each Service a port of its own. The slices are the record, and this only runs ahead of the cache.
type ports struct {
	mu    sync.Mutex
	taken map[int32]bool
	// byService is keyed by namespace, and then by name.
	byService map[string]map[string]int32
}

func newPorts() *ports {
	return &ports{taken: map[int32]bool{}, byService: map[string]map[string]int32{}}
}

// take returns a Service's port, or false if all are taken. A Service without one gets the first free port from preferred on.
func (p *ports) take(service client.ObjectKey, preferred int32) (int32, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if port, found := p.byService[service.Namespace][service.Name]; found {
		return port, true
	}
	for i := range int32(portCount) {
		port := responder.FirstPort + (preferred-responder.FirstPort+i)%portCount
		if p.taken[port] {
			continue
		}
		if p.byService[service.Namespace] == nil {
			p.byService[service.Namespace] = map[string]int32{}
		}
		p.taken[port], p.byService[service.Namespace][service.Name] = true, port
		return port, true
	}
	return 0, false
}

// release frees the ports of a namespace's Services, except those to keep.
func (p *ports) release(namespace string, keep map[string]bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for name, port := range p.byService[namespace] {
		if !keep[name] {
			delete(p.taken, port)
			delete(p.byService[namespace], name)
		}
	}
	if len(p.byService[namespace]) == 0 {
		delete(p.byService, namespace)
	}
}

// usualPort spreads Services over the range, so that a freed port is seldom reused while a proxy may still have its old rule.
func usualPort(service client.ObjectKey) int32 {
	return responder.FirstPort + int32(crc32.ChecksumIEEE([]byte(service.String()))%portCount)
}
