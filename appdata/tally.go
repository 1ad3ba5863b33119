package appdata

import (
	"cmp"
	"errors"
	"sync"
)

// TallyOptions configure a [Tally]. The zero value gives the defaults.
type TallyOptions struct {
	// MaxFailureRate is the share of failures above which a channel is
	// flagged. The default is 0.1.
	MaxFailureRate float64
	// MinSample is how many replies with data a channel needs before it can be
	// flagged. The default is 20.
	MinSample int
	// Window is how many of the latest such replies are judged, so that a long
	// good record does not hide a fault. The default is 200, or MinSample if
	// that is larger.
	Window int
	// MaxChannels bounds memory. Further channels are counted together under
	// the name "(other)". The default is 10,000.
	MaxChannels int
}

// Counts are one channel's outcomes since its [Tally] was made.
type Counts struct {
	Exact    int `json:"exact"`
	Repaired int `json:"repaired"`
	Unmarked int `json:"unmarked"`
	// Failed counts replies whose data was incomplete, unreadable or invalid.
	Failed int `json:"failed"`
	// NoBlock counts replies without data, which are neither good nor bad.
	NoBlock int `json:"noBlock"`
	// Flagged reports that too many of the latest replies failed.
	Flagged bool `json:"flagged"`
}

// Tally counts outcomes per channel, to show whose prompt needs work. It is
// safe for concurrent use.
type Tally struct {
	opts     TallyOptions
	mu       sync.Mutex
	channels map[string]*channelTally
}

type channelTally struct {
	Counts
	recent   []bool // a ring of the latest replies; true is a failure
	judged   int
	failures int // within recent
}

// NewTally returns an empty tally. Nil options mean the defaults.
func NewTally(opts *TallyOptions) (*Tally, error) {
	o := *cmp.Or(opts, &TallyOptions{})
	o.MaxFailureRate = cmp.Or(o.MaxFailureRate, 0.1)
	o.MinSample = cmp.Or(o.MinSample, 20)
	o.Window = cmp.Or(o.Window, max(200, o.MinSample))
	o.MaxChannels = cmp.Or(o.MaxChannels, 10_000)
	switch {
	case !(o.MaxFailureRate > 0 && o.MaxFailureRate < 1):
		return nil, errors.New("appdata: MaxFailureRate is not between 0 and 1")
	case o.MinSample < 0:
		return nil, errors.New("appdata: MinSample is negative")
	case o.Window < o.MinSample:
		return nil, errors.New("appdata: Window is smaller than MinSample")
	case o.MaxChannels < 0:
		return nil, errors.New("appdata: MaxChannels is negative")
	}
	return &Tally{opts: o, channels: map[string]*channelTally{}}, nil
}

// Record counts what Parse, Close or a schema's Read returned. Any error other
// than [ErrNoData] is a failure.
func (t *Tally) Record(channel string, res Result, err error) {
	noBlock := errors.Is(err, ErrNoData)
	t.mu.Lock()
	defer t.mu.Unlock()
	c := t.channel(channel)
	failed := false
	switch {
	case noBlock:
		c.NoBlock++
		return
	case err == nil && res.Outcome == Exact:
		c.Exact++
	case err == nil && res.Outcome == Repaired:
		c.Repaired++
	case err == nil && res.Outcome == Unmarked:
		c.Unmarked++
	default:
		c.Failed++
		c.failures++
		failed = true
	}
	slot := &c.recent[c.judged%len(c.recent)]
	if *slot {
		c.failures--
	}
	*slot = failed
	c.judged++
	sample := min(c.judged, len(c.recent))
	c.Flagged = sample >= t.opts.MinSample && float64(c.failures)/float64(sample) > t.opts.MaxFailureRate
}

func (t *Tally) channel(name string) *channelTally {
	if t.channels[name] == nil && len(t.channels) >= t.opts.MaxChannels {
		name = "(other)"
	}
	if t.channels[name] == nil {
		t.channels[name] = &channelTally{recent: make([]bool, t.opts.Window)}
	}
	return t.channels[name]
}

// Counts returns a copy of every channel's counts.
func (t *Tally) Counts() map[string]Counts {
	t.mu.Lock()
	defer t.mu.Unlock()
	counts := make(map[string]Counts, len(t.channels))
	for name, c := range t.channels {
		counts[name] = c.Counts
	}
	return counts
}
