package planner

import (
	"crypto/sha256"
	"fmt"
	"strconv"
	"strings"
)

// A group's NodeRequests are numbered, as in general-3f9a1-17. Two leaders that plan the same launch
// therefore give it the same name, and the API server creates it once.

// findLaunches reads the numbers that are in use.
func (s *state) findLaunches() {
	groups := map[string]*group{}
	for _, g := range s.groups {
		// The name must fit in a label value. The digest keeps a group that is created again from reusing its names.
		const longestPrefix = 44
		digest := sha256.Sum256([]byte(g.Name + "/" + string(g.UID)))
		g.requestPrefix = fmt.Sprintf("%s-%.5s-", strings.TrimRight(g.Name[:min(len(g.Name), longestPrefix)], ".-"), fmt.Sprintf("%x", digest))
		g.launches, g.newestLaunch, g.launchNumbers = g.Status.Launches, g.Status.Launches, map[int64]bool{}
		groups[g.Name] = g
	}
	for i := range s.snapshot.Requests {
		if g := groups[s.snapshot.Requests[i].Spec.Group]; g != nil {
			number := g.launchNumber(s.snapshot.Requests[i].Name)
			g.launchNumbers[number], g.newestLaunch = true, max(g.newestLaunch, number)
		}
	}
	// The count stops at a gap, which may be a request that a former leader has sent and that has yet to arrive.
	for _, g := range s.groups {
		for g.launchNumbers[g.launches+1] {
			g.launches++
		}
		g.lastNamed = g.launches
	}
}

// launchNumber is zero for a request that was adopted, or named in another way.
func (g *group) launchNumber(request string) int64 {
	digits, numbered := strings.CutPrefix(request, g.requestPrefix)
	if number, err := strconv.ParseInt(digits, 10, 64); numbered && err == nil {
		return number
	}
	return 0
}

func (g *group) nextRequestName() string {
	for g.lastNamed++; g.launchNumbers[g.lastNamed]; {
		g.lastNamed++
	}
	return fmt.Sprint(g.requestPrefix, g.lastNamed)
}
