package planner

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/podtide/podtide/internal/autoscaling/binpack"
	"github.com/podtide/podtide/internal/autoscaling/scheduling"
)

// order turns pods and offers into a packing problem.
type order struct {
	*state
	problem binpack.Problem
	// offers are the problem's bins.
	offers []*offer
	// lines are the pods in the order in which they must be bound.
	lines []line

	choices map[choicesKey]*choices
	allowed map[string]*allowed
	limits  map[*scheduling.Ties]*limits
	items   map[itemKey]int
}

type line struct {
	pod  *scheduling.Pod
	item int
}

// choices are the offers that suit one kind of pod.
type choices struct {
	// anywhere is the best tier over all sites. It is nil if no offer suits.
	anywhere *allowed
	// sites has each site's best tier, best first.
	sites []siteChoice
}

type siteChoice struct {
	best    *offer
	allowed *allowed
}

// allowed marks some of the order's offers. Equal sets share one value, so that their pods are one item.
type allowed struct{ offers []bool }

type choicesKey struct {
	footprint *scheduling.Footprint
	needs     *scheduling.Needs
	needsSite bool
	// ties is set only if a DaemonSet's pod matters to them.
	ties *scheduling.Ties
}

// limits are one kind of pod's rules about its neighbours, as the packer takes them.
type limits struct {
	counters []int
	limits   []binpack.Limit
	identity string
}

type itemKey struct {
	footprint *scheduling.Footprint
	allowed   *allowed
	limits    string
}

func (s *state) newOrder(m market) *order {
	o := &order{
		state:   s,
		problem: binpack.Problem{Budgets: s.budgets, Effort: m.effort},
		choices: map[choicesKey]*choices{},
		allowed: map[string]*allowed{},
		limits:  map[*scheduling.Ties]*limits{},
		items:   map[itemKey]int{},
	}
	for _, offer := range m.offers {
		if s.budgets.afford(offer) {
			o.offers = append(o.offers, offer)
			o.problem.Bins = append(o.problem.Bins, binpack.Bin{Room: offer.template.Free, Price: offer.PricePerHour, Spends: offer.spends})
		}
	}
	return o
}

// add takes in the pods, and returns those that the packer cannot serve.
func (o *order) add(pods []*scheduling.Pod) (left []*scheduling.Pod) {
	o.findLimits(pods)
	var sited, tied, free []*scheduling.Pod
	for _, pod := range pods {
		switch {
		case o.choicesFor(pod).anywhere == nil, pod.Ties.SeeksOnNode() && !o.mindsDaemons(pod):
			left = append(left, pod)
		case pod.Ties.NeedsSite():
			sited = append(sited, pod)
		case pod.Ties.Free():
			free = append(free, pod)
		default:
			tied = append(tied, pod)
		}
	}
	left = append(left, o.addToSites(sited)...)
	for _, pod := range slices.Concat(tied, free) {
		o.addLine(pod, o.choicesFor(pod).anywhere)
	}
	return left
}

// addToSites settles each pod's zone, or whatever else its rules are about, by rehearsing the bindings on boundless nodes.
func (o *order) addToSites(pods []*scheduling.Pod) (left []*scheduling.Pod) {
	defer o.cluster.Rollback(o.cluster.Mark())
	standIns := map[*offer]*scheduling.Node{}
	sitesFor := o.sitesThatSuitFollowers(pods)
	for before := -1; before != len(pods); {
		before = len(pods)
		pods = slices.DeleteFunc(pods, func(pod *scheduling.Pod) bool {
			sites := sitesFor(pod)
			at := slices.IndexFunc(sites, func(site siteChoice) bool { return o.cluster.SiteAllows(pod, site.best.template) })
			if at < 0 {
				return false
			}
			best := sites[at].best
			if standIns[best] == nil {
				standIns[best] = o.cluster.Another(best.template)
				o.cluster.Add(standIns[best])
			}
			o.cluster.Bind(pod, standIns[best])
			o.addLine(pod, sites[at].allowed)
			return true
		})
	}
	return pods
}

// sitesThatSuitFollowers returns a pod's sites, with those last in which a pod that seeks it could get no node.
func (o *order) sitesThatSuitFollowers(pods []*scheduling.Pod) func(*scheduling.Pod) []siteChoice {
	type follower struct {
		ties    *scheduling.Ties
		choices *choices
	}
	// Only a follower that has fewer sites than there are can be left without one.
	sites := map[int]bool{}
	for _, offer := range o.offers {
		sites[offer.site] = true
	}
	var choosy []follower
	seen := map[follower]bool{}
	for _, pod := range pods {
		if f := (follower{pod.Ties, o.choicesFor(pod)}); pod.Ties.Waits() && len(f.choices.sites) < len(sites) && !seen[f] {
			choosy, seen[f] = append(choosy, f), true
		}
	}
	known := map[follower][]siteChoice{}
	return func(pod *scheduling.Pod) []siteChoice {
		key := follower{pod.Ties, o.choicesFor(pod)}
		if known[key] == nil {
			suited, unsuited := partition(key.choices.sites, func(site siteChoice) bool {
				return !slices.ContainsFunc(choosy, func(f follower) bool {
					return f.ties.Seeks(pod.Ties) && !slices.ContainsFunc(f.choices.sites, func(theirs siteChoice) bool { return theirs.best.site == site.best.site })
				})
			})
			known[key] = append(suited, unsuited...)
		}
		return known[key]
	}
}

func (o *order) addLine(pod *scheduling.Pod, allowed *allowed) {
	limits := o.limits[pod.Ties]
	key := itemKey{footprint: pod.Footprint, allowed: allowed, limits: limits.identity}
	item, known := o.items[key]
	if !known {
		item = len(o.problem.Items)
		o.items[key] = item
		o.problem.Items = append(o.problem.Items, binpack.Item{Size: pod.Footprint.Requests, Allowed: allowed.offers, Counters: limits.counters, Limits: limits.limits})
	}
	o.problem.Items[item].Count++
	o.lines = append(o.lines, line{pod: pod, item: item})
}

// findLimits keeps only the rules that these pods could break among themselves, so that pods differ in as little as possible.
func (o *order) findLimits(pods []*scheduling.Pod) {
	counts := map[*scheduling.Ties]int{}
	for _, pod := range pods {
		counts[pod.Ties]++
	}
	totals := map[*scheduling.Tally]int{}
	for ties, count := range counts {
		_, counted := ties.NodeLimits()
		for _, tally := range counted {
			totals[tally] += count
		}
	}
	binding := map[*scheduling.Tally]bool{}
	for ties := range counts {
		o.limits[ties] = &limits{}
		nodeLimits, counted := ties.NodeLimits()
		for _, limit := range nodeLimits {
			others := totals[limit.Tally]
			if slices.Contains(counted, limit.Tally) {
				others--
			}
			if others > limit.Others {
				binding[limit.Tally] = true
				o.limits[ties].limits = append(o.limits[ties].limits, binpack.Limit{Counter: limit.Tally.ID, Others: limit.Others})
			}
		}
	}
	for ties, l := range o.limits {
		_, counted := ties.NodeLimits()
		for _, tally := range counted {
			if binding[tally] {
				l.counters = append(l.counters, tally.ID)
			}
		}
		if len(l.counters)+len(l.limits) > 0 {
			l.identity = fmt.Sprint(l.counters, l.limits)
		}
	}
}

func (s *state) mindsDaemons(pod *scheduling.Pod) bool {
	if pod.Ties.Free() {
		return false
	}
	for _, placeholder := range s.hostPorts {
		if pod.Ties.Minds(placeholder.Ties) {
			return true
		}
	}
	return slices.ContainsFunc(s.daemons, func(d *daemon) bool { return pod.Ties.Minds(d.pod.Ties) })
}

func (o *order) choicesFor(pod *scheduling.Pod) *choices {
	key := choicesKey{footprint: pod.Footprint, needs: pod.Needs, needsSite: pod.Ties.NeedsSite()}
	if o.mindsDaemons(pod) {
		key.ties = pod.Ties
	}
	if known := o.choices[key]; known != nil {
		return known
	}
	l := o.loadOf([]*scheduling.Pod{pod})
	compare := func(a, b *offer) int { return o.compareTiers(a, b, l) }
	suits := make([]bool, len(o.offers))
	bestIn := map[int]*offer{}
	for i, offer := range o.offers {
		suits[i] = offer.template.Free.Holds(l.requests) && pod.Needs.MetBy(offer.template) && !o.isLostGamble(offer, l) &&
			(key.ties == nil || o.cluster.NeighboursAllow(pod, offer.template))
		if best := bestIn[offer.site]; suits[i] && (best == nil || compare(offer, best) < 0) {
			bestIn[offer.site] = offer
		}
	}
	c := &choices{}
	for site, best := range bestIn {
		c.sites = append(c.sites, siteChoice{best: best, allowed: o.allow(suits, func(other *offer) bool { return other.site == site && compare(other, best) == 0 })})
	}
	slices.SortFunc(c.sites, func(a, b siteChoice) int {
		return cmp.Or(compare(a.best, b.best), cmp.Compare(a.best.PricePerHour, b.best.PricePerHour), cmp.Compare(a.best.site, b.best.site))
	})
	if len(c.sites) > 0 {
		c.anywhere = o.allow(suits, func(other *offer) bool { return compare(other, c.sites[0].best) == 0 })
	}
	o.choices[key] = c
	return c
}

func (o *order) allow(suits []bool, wanted func(*offer) bool) *allowed {
	identity := make([]byte, len(suits))
	offers := make([]bool, len(suits))
	for i, offer := range o.offers {
		if suits[i] && wanted(offer) {
			identity[i], offers[i] = 1, true
		}
	}
	if o.allowed[string(identity)] == nil {
		o.allowed[string(identity)] = &allowed{offers: offers}
	}
	return o.allowed[string(identity)]
}
