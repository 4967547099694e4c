package certs

import (
	"bytes"
	"crypto/x509"
	"slices"
	"time"
)

const (
	// settleTime lets every API server read a new CA bundle.
	settleTime = 5 * time.Second
	// retireTime lets every replica change over before the old authority is dropped.
	retireTime = time.Minute
)

// Rotation is one replica's progress towards serving the certificate that all replicas share.
// It needs no leader: until a changeover is long past, replicas only add to the bundles.
type Rotation struct {
	serving *Pair
	// trusted is the shared certificate's authority, which all bundles have held since trustedSince.
	trusted      *x509.Certificate
	trustedSince time.Time
}

// Step is what a replica should do now.
type Step struct {
	Serve *Pair
	// Trusted says that the bundles, as they were read, trust Serve.
	Trusted bool
	// Bundles are what the bundles should be. One that is right already is returned as it was.
	Bundles     [][]byte
	LookAgainIn time.Duration
}

// Next takes the shared certificate, the names that it serves and the CA bundle of each webhook.
func (r *Rotation) Next(shared *Pair, names []string, bundles [][]byte, now time.Time) Step {
	if !allHold(bundles, shared.Authority) {
		r.trusted = nil
	} else if !shared.Authority.Equal(r.trusted) {
		r.trusted, r.trustedSince = shared.Authority, now
	}
	var trustedFor time.Duration
	if r.trusted != nil {
		trustedFor = now.Sub(r.trustedSince)
	}
	// An injector may replace a bundle outright, and then there is nothing to wait for.
	displaced := r.trusted != nil && r.serving != nil && !allHold(bundles, r.serving.Authority)
	if r.serving == nil || !r.serving.Serves(names, now) || displaced || trustedFor >= settleTime {
		r.serving = shared
	}

	// Timers stand still while a machine is suspended, so none is set for months ahead.
	step := Step{Serve: r.serving, Trusted: allHold(bundles, r.serving.Authority), LookAgainIn: min(max(shared.RenewAt().Sub(now), settleTime), time.Hour)}
	if trustedFor < settleTime {
		step.LookAgainIn = settleTime - trustedFor
	} else if trustedFor < retireTime {
		step.LookAgainIn = retireTime - trustedFor
	}
	for _, bundle := range bundles {
		step.Bundles = append(step.Bundles, revise(bundle, trustedFor >= retireTime, shared.Authority, r.serving.Authority))
	}
	return step
}

// allHold counts an authority that was renewed with its name and key as the same one, as a TLS client does.
func allHold(bundles [][]byte, authority *x509.Certificate) bool {
	same := func(held *x509.Certificate) bool {
		return bytes.Equal(held.RawSubject, authority.RawSubject) && bytes.Equal(held.RawSubjectPublicKeyInfo, authority.RawSubjectPublicKeyInfo)
	}
	return !slices.ContainsFunc(bundles, func(bundle []byte) bool { return !slices.ContainsFunc(Decode(bundle), same) })
}

func revise(bundle []byte, dropOthers bool, needed ...*x509.Certificate) []byte {
	before := Decode(bundle)
	after := slices.DeleteFunc(slices.Clone(before), func(held *x509.Certificate) bool {
		return dropOthers && !slices.ContainsFunc(needed, held.Equal)
	})
	for _, authority := range needed {
		if !slices.ContainsFunc(after, authority.Equal) {
			after = append(after, authority)
		}
	}
	if slices.Equal(before, after) {
		return bundle
	}
	var revised []byte
	for _, authority := range after {
		revised = append(revised, encode(authority.Raw)...)
	}
	return revised
}
