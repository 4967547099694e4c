package downscalers

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
)

var (
	// zones caches loaded zones by lower-case name. Only valid names are stored, so it stays small.
	zones sync.Map

	zoneName = regexp.MustCompile(`^[-+\w]+(/[-+\w]+)*$`)
	letters  = regexp.MustCompile(`[A-Za-z]+`)

	// irregularWords are the words in zone names that are not simply capitalised. Go has no way to list the zones.
	irregularWords = strings.Fields(`au es of ACT GB GMT IN LHI NSW UCT US UTC
		BajaNorte BajaSur ComodRivadavia DeNoronha DumontDUrville EasterIsland McMurdo`)
)

// loadZone ignores letter case, as py-kube-downscaler does. It also accepts names such as CET, which a Schedule doesn't.
func loadZone(name string) (*time.Location, error) {
	key := strings.ToLower(name)
	if zone, found := zones.Load(key); found {
		return zone.(*time.Location), nil
	}
	if zoneName.MatchString(name) && key != "local" {
		for _, spelling := range []string{name, letters.ReplaceAllStringFunc(key, capitalise), strings.ToUpper(name)} {
			if zone, err := time.LoadLocation(spelling); err == nil {
				zones.Store(key, zone)
				return zone, nil
			}
		}
	}
	return nil, errors.New("there is no such time zone; write an IANA name such as Europe/Berlin")
}

func capitalise(word string) string {
	if at := slices.IndexFunc(irregularWords, func(known string) bool { return equalsWord(word, known) }); at >= 0 {
		return irregularWords[at]
	}
	return strings.ToUpper(word[:1]) + word[1:]
}
