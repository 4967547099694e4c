package planner

func (k *shrinker) replaceIfExpired(n *node) bool {
	if !k.expired(n) || n.awaitsPods() != nil {
		return false
	}
	maxAge := n.group.Spec.ScaleDown.MaxAge.Or(0)
	if k.keepIfBlocked(n) {
		return true
	}
	mark := k.cluster.Mark()
	bought, left := k.buyReplacements([]*node{n}, k.move(k.vacate(n)), k.available())
	if len(left) > 0 || n.group.staying < int(n.group.Spec.MinSize) {
		k.cluster.Rollback(mark)
		k.keep(n, because("needed", "is older than its maxAge of %s, but no machine can be launched to replace it", maxAge))
		return true
	}
	k.depart(departure{nodes: []*node{n}, bought: bought, reason: because(CodeExpired, "is older than its maxAge of %s", maxAge)})
	return true
}

func (s *state) expired(n *node) bool {
	if n.group == nil || n.object.CreationTimestamp.IsZero() {
		return false
	}
	maxAge := n.group.Spec.ScaleDown.MaxAge.Or(0)
	if maxAge == 0 {
		return false
	}
	due := n.object.CreationTimestamp.Add(maxAge)
	s.lookAgainAt(due)
	return !due.After(s.now)
}
