package upstreamtest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
)

// Item is a member of the built-in collection. IDs count from 1.
//
// GET /items takes limit (10 by default, 100 at most) and one of offset, page
// (from 1), after (an ID) or cursor. It answers with a Link header and
//
//	{"items": [...], "total": 25, "next_cursor": "...", "next_url": "..."}
//
// where the last two are null on the last page. POST /graphql answers any query
// with the connection data.items, by the variables first and after.
type Item struct {
	ID   int    `json:"id"`
	Name string `json:"name"`
}

const (
	defaultLimit, maxLimit = 10, 100
	cursorPrefix           = "at+/=" // characters that a client must escape
)

// window returns up to limit items from start, and the cursor of the rest.
func (s *Server) window(start, limit int) (items []Item, next *string) {
	items = []Item{}
	end := min(start+limit, s.opts.Items)
	for id := start + 1; id <= end; id++ {
		items = append(items, Item{id, "item " + strconv.Itoa(id)})
	}
	if end < s.opts.Items {
		next = new(cursorPrefix + strconv.Itoa(end))
	}
	return items, next
}

// position reads the paging parameters, of which absent ones are "".
func position(query url.Values) (start, limit int, ok bool) {
	ok = true
	number := func(text string, least, otherwise int) int {
		if text == "" {
			return otherwise
		}
		n, err := strconv.ParseInt(text, 10, 24)
		ok = ok && err == nil && int(n) >= least
		return int(n)
	}
	limit = min(number(query.Get("limit"), 1, defaultLimit), maxLimit)
	start = number(query.Get("offset"), 0, 0) + number(query.Get("after"), 0, 0) +
		(number(query.Get("page"), 1, 1)-1)*limit + number(strings.TrimPrefix(query.Get("cursor"), cursorPrefix), 0, 0)
	return start, limit, ok
}

func (s *Server) listItems(w http.ResponseWriter, r *http.Request) {
	start, limit, ok := position(r.URL.Query())
	if !ok {
		writeError(w, http.StatusBadRequest, "bad_paging_parameter")
		return
	}
	items, cursor := s.window(start, limit)
	var next *string
	if cursor != nil {
		next = new(s.URL + "/items?" + url.Values{"cursor": {*cursor}, "limit": {strconv.Itoa(limit)}}.Encode())
		w.Header().Set("Link", fmt.Sprintf(`<%s/items>; rel="first", <%s>; rel="next"`, s.URL, *next))
	}
	WriteJSON(w, http.StatusOK, map[string]any{"items": items, "total": s.opts.Items, "next_cursor": cursor, "next_url": next})
}

func (s *Server) queryItems(w http.ResponseWriter, r *http.Request) {
	type object = map[string]any
	var request struct {
		Variables struct {
			First json.Number
			After string
		}
	}
	err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxBodyBytes)).Decode(&request)
	start, limit, ok := position(url.Values{"limit": {request.Variables.First.String()}, "cursor": {request.Variables.After}})
	if err != nil || !ok {
		WriteJSON(w, http.StatusOK, object{"errors": []object{{"message": "bad variables"}}})
		return
	}
	items, cursor := s.window(start, limit)
	edges := make([]object, len(items))
	for i, item := range items {
		edges[i] = object{"node": item}
	}
	WriteJSON(w, http.StatusOK, object{"data": object{"items": object{
		"edges": edges, "pageInfo": object{"hasNextPage": cursor != nil, "endCursor": cursor},
	}}})
}
