package appdata

import (
	"cmp"
	"errors"
)

// Options configure a [Parser]. The zero value gives the defaults.
type Options struct {
	// Markers surround a block. The default is [DefaultMarkers].
	Markers Markers
	// Strict accepts only the outcome Exact: a block that needs a repair is
	// ErrMalformed, and an unmarked object is ErrNoData.
	Strict bool
	// MaxBytes limits the size of a reply. The default is 16 MiB.
	MaxBytes int
	// MaxDepth limits the nesting of objects and arrays. The default is 512.
	MaxDepth int
}

// Parser reads replies with fixed options. It is safe for concurrent use.
type Parser struct {
	strict             bool
	maxBytes, maxDepth int
	markers            markerSet
}

// New returns a parser. Nil options mean the defaults.
func New(opts *Options) (*Parser, error) {
	o := *cmp.Or(opts, &Options{})
	switch {
	case o.MaxBytes < 0:
		return nil, errors.New("appdata: MaxBytes is negative")
	case o.MaxDepth < 0:
		return nil, errors.New("appdata: MaxDepth is negative")
	}
	markers, err := newMarkerSet(cmp.Or(o.Markers, DefaultMarkers()))
	if err != nil {
		return nil, err
	}
	return &Parser{
		strict:   o.Strict,
		maxBytes: cmp.Or(o.MaxBytes, 16<<20),
		maxDepth: cmp.Or(o.MaxDepth, 512),
		markers:  markers,
	}, nil
}

var standard, _ = New(nil) // the defaults are valid

// Markers returns the markers that p reads and writes.
func (p *Parser) Markers() Markers { return Markers{p.markers.open.text, p.markers.end.text} }

// Strict reports whether p refuses every repair.
func (p *Parser) Strict() bool { return p.strict }

// Parse reads a whole reply with the default options. See [Parser.Parse].
func Parse(reply string) (Result, error) { return standard.Parse(reply) }

// Parse reads a whole reply. When it has several blocks the last one counts,
// even if that is the broken one.
//
// The error is nil only when Result.Data is whole. Otherwise it is [ErrNoData]
// or an [*Error], and Result.Text is still usable.
func (p *Parser) Parse(reply string) (Result, error) {
	s := newScanner(p)
	defer s.release()
	return s.result(reply[:min(len(reply), p.maxBytes)], len(reply) > p.maxBytes)
}
