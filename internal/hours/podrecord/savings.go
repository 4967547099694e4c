package podrecord

import (
	"math"
	"strconv"
	"time"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/hours"
)

// SavingsMethod says how savings are counted.
const SavingsMethod = "each stopped pod counts as the largest share of its last node's resources that it requested, at that node's price, for as long as it sleeps"

// Savings are node-hours and what they would have cost.
type Savings struct {
	NodeHours float64 `json:"nodeHours"`
	Money     float64 `json:"money"`
}

// Plus adds two Savings.
func (s Savings) Plus(other Savings) Savings {
	return Savings{s.NodeHours + other.NodeHours, s.Money + other.Money}
}

// Rounded keeps four decimals.
func (s Savings) Rounded() Savings {
	return Savings{math.Round(s.NodeHours*1e4) / 1e4, math.Round(s.Money*1e4) / 1e4}
}

// SavingsFromStatus parses the total in a Schedule's status, which may be nil.
func SavingsFromStatus(total *v1alpha1.Savings) Savings {
	if total == nil {
		return Savings{}
	}
	return Savings{v1alpha1.Price(total.NodeHours).Amount(), v1alpha1.Price(total.Money).Amount()}
}

// ToStatus converts the savings to the form in a Schedule's status.
func (s Savings) ToStatus() *v1alpha1.Savings {
	return &v1alpha1.Savings{NodeHours: string(v1alpha1.NewPrice(s.NodeHours)), Money: string(v1alpha1.NewPrice(s.Money))}
}

// SavedPerHour is what a workload saves per hour at its current replica count.
func SavedPerHour(w hours.Workload) Savings {
	const maxPods = 150_000
	saved, err := strconv.Atoi(w.Object.GetAnnotations()[v1alpha1.AnnotationReplicasBeforeSleep])
	if err != nil || saved <= int(w.Replicas) {
		return Savings{}
	}
	r, _ := Read(w.Object)
	nodes := float64(min(saved-int(w.Replicas), maxPods)) * r.NodeShare
	return Savings{nodes, nodes * r.NodePrice}
}

// SavedSoFar is what a workload has saved since it was put to sleep, for a year at most.
func SavedSoFar(w hours.Workload, now time.Time) Savings {
	since, found := hours.ParseTime(w.Object.GetAnnotations()[v1alpha1.AnnotationSleptAt])
	if !found {
		return Savings{}
	}
	rate, hours := SavedPerHour(w), min(max(now.Sub(since).Hours(), 0), 366*24)
	return Savings{rate.NodeHours * hours, rate.Money * hours}
}
