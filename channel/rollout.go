package channel

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"
)

// Rollout limits who is offered a channel. The channel must be enabled and its
// flag on. Then, if Allow or Percent is given, a principal must be in one of them.
type Rollout struct {
	// Enabled turns the channel off for everyone when false.
	Enabled *bool `json:"enabled,omitzero"`
	// Flag names a feature flag of the host. A flag that is not set is off.
	Flag string `json:"flag,omitzero"`
	// Allow lists principals. An empty list admits nobody.
	Allow []string `json:"allow,omitzero"`
	// Percent admits a stable share of principals, from 0 to 100. Raising it
	// never drops one.
	Percent *float64 `json:"percent,omitzero"`
}

func (r *Rollout) admits(channelID, principal string, flag func(name, principal string) bool) bool {
	switch {
	case r == nil:
		return true
	case r.Enabled != nil && !*r.Enabled:
		return false
	case r.Flag != "" && (flag == nil || !flag(r.Flag, principal)):
		return false
	case r.Allow == nil && r.Percent == nil:
		return true
	}
	return slices.Contains(r.Allow, principal) || r.Percent != nil && percentile(channelID, principal) < *r.Percent
}

// percentile places a principal in [0, 100). The channel is hashed in so that
// the same people do not get every experiment. Changing the formula would move
// everyone in and out of the rollouts in progress.
func percentile(channelID, principal string) float64 {
	key := append(make([]byte, 0, 256), channelID...)
	sum := sha256.Sum256(append(append(key, 0), principal...))
	return float64(binary.BigEndian.Uint32(sum[:])) / (1 << 32) * 100
}
