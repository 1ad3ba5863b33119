package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/appweft/appweft/host"
	"github.com/appweft/appweft/host/web"
)

func webRows(b *bench) {
	for name, reply := range hostReplies {
		b.row("web/turn/"+name, func(r *row) {
			site := newWebSite(hostWith(hostInstant(reply), nil))
			defer site.close()
			reader := must(site.follow("p", hostThread(site.host, "p", 100)))
			defer reader.body.Close()
			r.atMost(r.time(each(func() { check(errors.Join(reader.send(), reader.until(webTurnEnd))) }))[0]/1e6, 4, "ms")
		})
	}
	b.row("web/streams/1000", webStreams)
}

const webTurnEnd = `data: {"busy":false}`

type webSite struct {
	host    *host.Host
	handler *web.Handler
	server  *httptest.Server
	client  *http.Client
}

func newWebSite(h *host.Host) *webSite {
	handler := must(web.New(h, &web.Options{Principal: func(r *http.Request) (string, error) { return r.Header.Get("User"), nil }}))
	return &webSite{h, handler, httptest.NewServer(handler), &http.Client{Transport: &http.Transport{}, Timeout: 2 * time.Minute}}
}

func (s *webSite) close() {
	s.handler.Close()
	s.client.CloseIdleConnections()
	s.server.Close()
	s.host.Close()
}

// webReader follows one thread as a browser does.
type webReader struct {
	site          *webSite
	principal, id string
	body          io.ReadCloser
	lines         *bufio.Reader
}

func (s *webSite) follow(principal, id string) (r *webReader, err error) {
	r = &webReader{site: s, principal: principal, id: id}
	if r.body, err = r.do(http.MethodGet, "events", ""); err != nil {
		return nil, err
	}
	r.lines = bufio.NewReaderSize(r.body, 512)
	return r, r.until("event: snapshot")
}

func (r *webReader) do(method, route, body string) (io.ReadCloser, error) {
	req, err := http.NewRequest(method, r.site.server.URL+"/api/threads/"+r.id+"/"+route, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("User", r.principal)
	res, err := r.site.client.Do(req)
	if err != nil {
		return nil, err
	}
	if res.StatusCode != http.StatusOK {
		return nil, errors.Join(fmt.Errorf("%s: %s", route, res.Status), res.Body.Close())
	}
	return res.Body, nil
}

func (r *webReader) send() error {
	body, err := r.do(http.MethodPost, "messages", `{"text":"Show the active accounts"}`)
	if err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, body)
	return errors.Join(err, body.Close())
}

// until reads up to a line of the stream. A turn that fails never sends webTurnEnd.
func (r *webReader) until(want string) error {
	for {
		line, _, err := r.lines.ReadLine()
		if err != nil || string(line) == want {
			return err
		}
	}
}

// webStreams holds 1,000 connections open, each in the middle of a turn, in ten
// waves. The figure for a stream includes its client and the host's turn.
func webStreams(r *row) {
	const streams = 1000
	goroutines := runtime.NumGoroutine()
	model := &hostPaused{Model: hostInstant("Here they are. " + hostBlock(5000))}
	site := newWebSite(hostWith(model, nil))
	before := hostLiveBytes()
	var peaks []float64
	for range 10 {
		model.resume = make(chan struct{})
		model.arrived.Add(streams)
		errs := make([]error, streams)
		var done sync.WaitGroup
		for i := range streams {
			principal := fmt.Sprint("p", i)
			id := hostThread(site.host, principal, 0)
			done.Go(func() {
				reader, err := site.follow(principal, id)
				if err == nil {
					err = reader.send()
				}
				if errs[i] = err; err != nil {
					model.arrived.Done() // in place of its turn
					return
				}
				errs[i] = errors.Join(reader.until(webTurnEnd), reader.body.Close(), site.host.Threads().Delete(context.Background(), principal, id))
			})
		}
		model.arrived.Wait()
		peaks = append(peaks, hostLiveBytes()-before)
		close(model.resume)
		done.Wait()
		check(errors.Join(errs...))
	}
	site.close()
	time.Sleep(200 * time.Millisecond) // for the last goroutines to exit
	r.atMost(peaks[9]/streams/1024, 160, "KiB/stream")
	r.atMost(peaks[9]/peaks[1], 1.1, "x growth")
	r.atMost(float64(runtime.NumGoroutine()-goroutines), 0, "leaked")
}
