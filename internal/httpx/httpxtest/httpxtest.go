// Package httpxtest lets tests reach a handler without a socket, which would
// stall the clock of testing/synctest.
package httpxtest

import (
	"cmp"
	"io"
	"net/http"
	"net/http/httptest"
)

// Handler is an [http.RoundTripper] that answers with a handler. One that
// panics with [http.ErrAbortHandler] looks like a dropped connection.
type Handler http.HandlerFunc

// RoundTrip implements [http.RoundTripper].
func (h Handler) RoundTrip(req *http.Request) (resp *http.Response, err error) {
	defer func() {
		if p := recover(); p == http.ErrAbortHandler { //nolint:errorlint // as net/http compares it
			err = cmp.Or(req.Context().Err(), io.ErrUnexpectedEOF)
		} else if p != nil {
			panic(p)
		}
	}()
	w := httptest.NewRecorder()
	h(w, req.Clone(req.Context()))
	resp = w.Result()
	resp.Request = req
	return resp, nil
}
