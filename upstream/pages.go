package upstream

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"net/http"
	"net/url"

	"github.com/appweft/appweft/internal/httpx"
	"github.com/appweft/appweft/internal/textfile"
)

// PageOptions configures [Items]. Nil and zero fields mean the defaults.
//
// A path names a member of a page's JSON, with dots between levels, such as
// "meta.next". A member whose own name has dots is found too.
type PageOptions struct {
	// ItemsPath is the path of the array of items, or for [GraphQL] of the
	// connection. By default the page itself is the array.
	ItemsPath string
	// OmitsEmpty says that the API leaves that array out when it is empty. By
	// default a missing array is ErrPageShape.
	OmitsEmpty bool
	// MorePath is the path of a boolean, such as "has_more", that is false on the
	// last page. By default the list ends as its [Paging] says.
	MorePath string
	// Header is sent with every request.
	Header http.Header
	// MaxItems ends the list, without an error, after exactly this many items.
	// The default is to read it all.
	MaxItems int
	// MaxPages is the most pages that are read; needing more is an error. The
	// default is 10,000.
	MaxPages int
	// MaxPageBytes is the size of the largest page. The default is 32 MiB.
	MaxPageBytes int64
}

// Items reads a paged JSON list and yields its items, decoded as by
// encoding/json except that a number in an any is a [json.Number]. Put the page
// size and any filter in firstURL.
//
// A page is fetched only when the loop needs it, and each loop starts afresh. An
// error is the last thing yielded: a [*StatusError], [ErrPageShape],
// [ErrPageLoop] or that of the client, which need not come from [NewClient].
// Links to another origin are never followed.
func Items[T any](ctx context.Context, client *http.Client, firstURL string, paging Paging, opts *PageOptions) iter.Seq2[T, error] {
	o := *copyOf(opts)
	o.MaxPages, o.MaxPageBytes = cmp.Or(o.MaxPages, 10_000), cmp.Or(o.MaxPageBytes, 32<<20)
	return func(yield func(T, error) bool) {
		w := &walk{client: client, paging: paging, opts: o, seen: map[[sha256.Size]byte]bool{}}
		err := w.start(firstURL)
		if err == nil {
			if err = yieldItems(ctx, w, yield); err != nil {
				err = fmt.Errorf("%w (page %d)", err, w.pages)
			}
		}
		if err != nil {
			var none T
			yield(none, err)
		}
	}
}

// walk is one pass over a list.
type walk struct {
	client *http.Client
	paging Paging
	opts   PageOptions
	first  *url.URL
	at     position
	pages  int
	seen   map[[sha256.Size]byte]bool // positions and pages
}

// position says how to ask for a page.
type position struct {
	url   *url.URL
	query []byte // the body of a GraphQL POST
}

func (w *walk) start(firstURL string) (err error) {
	switch {
	case w.client == nil || w.paging == nil:
		return errors.New("upstream: Items needs a client and a Paging")
	case w.opts.MaxItems < 0 || w.opts.MaxPages < 0 || w.opts.MaxPageBytes < 0:
		return errors.New("upstream: PageOptions.MaxItems, MaxPages or MaxPageBytes is negative")
	}
	if w.first, err = url.Parse(firstURL); err != nil || w.first.Host == "" {
		return errors.New("upstream: Items needs an absolute URL")
	}
	w.at = position{url: w.first}
	if q, ok := w.paging.(queried); ok {
		w.at, err = q.start(w.first)
	}
	return err
}

func yieldItems[T any](ctx context.Context, w *walk, yield func(T, error) bool) error {
	for yielded := 0; ; {
		p, err := w.fetch(ctx)
		if err != nil {
			return err
		}
		items, err := decodeItems[T](p)
		if err != nil {
			return err
		}
		p.count = len(items)
		// A bad way forward does not spoil the items that are here.
		next, nextErr := w.next(p)
		if errors.Is(nextErr, errSamePage) {
			return nextErr
		}
		for _, item := range items {
			if yielded++; !yield(*item, nil) || yielded == w.opts.MaxItems {
				return nil
			}
		}
		if next.url == nil || nextErr != nil {
			return nextErr
		}
		w.at = next
	}
}

func decodeItems[T any](p *page) (items []*T, err error) {
	if p.items == nil {
		return nil, nil
	}
	decoder := json.NewDecoder(bytes.NewReader(p.items))
	decoder.UseNumber()
	if err := decoder.Decode(&items); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrPageShape, err)
	}
	for i, item := range items {
		if item == nil {
			return nil, fmt.Errorf("%w: item %d is null", ErrPageShape, i)
		}
	}
	return items, nil
}

func (w *walk) fetch(ctx context.Context) (*page, error) {
	if w.pages++; w.pages > w.opts.MaxPages {
		return nil, fmt.Errorf("upstream: the list goes on past MaxPages, %d", w.opts.MaxPages)
	}
	w.repeats(w.at, nil)
	req, err := w.request(ctx)
	if err != nil {
		return nil, err
	}
	resp, err := w.client.Do(req)
	if err != nil {
		return nil, fmt.Errorf("upstream: fetching a page: %w", withoutURL(err))
	}
	defer resp.Body.Close()
	if resp.StatusCode < 200 || resp.StatusCode > 299 {
		return nil, newStatusError(resp)
	}
	body, err := io.ReadAll(http.MaxBytesReader(nil, resp.Body, w.opts.MaxPageBytes))
	if _, large := errors.AsType[*http.MaxBytesError](err); large {
		return nil, fmt.Errorf("upstream: the page is larger than MaxPageBytes, %d", w.opts.MaxPageBytes)
	}
	if err == nil {
		body, err = textfile.Decode(body)
	}
	if err != nil {
		return nil, fmt.Errorf("upstream: reading a page: %w", err)
	}
	p := &page{asked: w.at.url, served: cmp.Or(resp.Request, req).URL, header: resp.Header, opts: &w.opts}
	if p.empty = resp.StatusCode == http.StatusNoContent; p.empty {
		return p, nil
	}
	if err := p.parse(body); err != nil {
		return nil, err
	}
	if q, ok := w.paging.(queried); ok {
		return p, q.locate(p)
	}
	return p, p.locate()
}

func (w *walk) request(ctx context.Context) (*http.Request, error) {
	method, body, header := http.MethodGet, io.Reader(nil), http.Header{"Accept": {"application/json"}}
	if w.at.query != nil {
		method, body = http.MethodPost, bytes.NewReader(w.at.query)
		header.Set("Content-Type", "application/json")
	}
	req, err := http.NewRequestWithContext(context.WithValue(ctx, pageKey{}, true), method, w.at.url.String(), body)
	if err != nil {
		return nil, fmt.Errorf("upstream: asking for a page: %w", withoutURL(err))
	}
	maps.Copy(header, w.opts.Header.Clone())
	req.Header = header
	return req, nil
}

// withoutURL drops the URL, whose query may hold a key, from an error.
func withoutURL(err error) error {
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		return wrapper.Err
	}
	return err
}

var errSamePage = fmt.Errorf("%w: the same page came twice; does the API know the paging parameter?", ErrPageLoop)

// next returns the position after p, which has no URL at the end of the list.
func (w *walk) next(p *page) (position, error) {
	if p.empty {
		return position{}, nil
	}
	next, err := w.paging.next(p)
	// Equal items are no loop if the server itself says that it has moved on.
	var lead position
	if p.led {
		lead = next
	}
	if p.count > 0 && w.repeats(lead, p.items) {
		return position{}, errSamePage
	}
	if w.opts.MorePath != "" {
		more, flagErr := p.flag(w.opts.MorePath)
		if !more {
			return position{}, flagErr
		}
		if err == nil && next.url == nil {
			err = fmt.Errorf("%w: %q is true, but nothing leads to the next page", ErrPageShape, w.opts.MorePath)
		}
	}
	switch {
	case err != nil || next.url == nil:
		return position{}, err
	case !httpx.SameOrigin(next.url, w.first):
		return position{}, fmt.Errorf("%w: the next page is on another origin, %s://%s", ErrPageShape, next.url.Scheme, next.url.Host)
	case w.repeats(next, nil):
		return position{}, fmt.Errorf("%w: the next page is one that was read already", ErrPageLoop)
	}
	return next, nil
}

// repeats notes a position, with a page's items or none, and reports whether it is known.
func (w *walk) repeats(at position, items []byte) bool {
	h := sha256.New()
	fmt.Fprintln(h, at.url)
	h.Write(at.query)
	h.Write(items)
	sum := [sha256.Size]byte(h.Sum(nil))
	known := w.seen[sum]
	w.seen[sum] = true
	return known
}
