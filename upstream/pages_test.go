package upstream_test

import (
	"encoding/json"
	"fmt"
	"iter"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/retry"
	"github.com/appweft/appweft/upstream"
	"github.com/appweft/appweft/upstream/upstreamtest"
)

func ids(items iter.Seq2[upstreamtest.Item, error]) (ids []int, err error) {
	for item, err := range items {
		if err != nil {
			return ids, err
		}
		ids = append(ids, item.ID)
	}
	return ids, nil
}

var connection = upstream.GraphQL{
	Query:     `query($first: Int, $after: String) { items(first: $first, after: $after) { edges { node { id } } pageInfo { hasNextPage endCursor } } }`,
	Variables: map[string]any{"first": 10},
}

func TestEveryPagingStyle(t *testing.T) {
	for _, size := range []int{-1, 1, 20, 25} {
		api := newAPI(t, &upstreamtest.Options{Items: size})
		client := newClient(t, upstream.Options{OAuth: api.Config(), Retry: &retry.Options{BaseDelay: time.Millisecond}})
		var want []int
		for id := range size {
			want = append(want, id+1)
		}
		for _, paging := range []upstream.Paging{
			upstream.Offset{}, upstream.Offset{TotalPath: "total"}, upstream.PageNumber{}, upstream.Cursor{},
			upstream.Keyset{}, upstream.LinkHeader{}, upstream.NextURL{NextPath: "next_url"}, connection,
		} {
			url, opts := api.URL+"/items?limit=10", upstream.PageOptions{ItemsPath: "items"}
			if _, ok := paging.(upstream.GraphQL); ok {
				url, opts.ItemsPath = api.URL+"/graphql", "data.items"
			}
			list := upstream.Items[upstreamtest.Item](t.Context(), client, url, paging, &opts)
			for range 2 {
				api.Script(fault{Status: 503})
				got, err := ids(list)
				require.NoError(t, err, "%T", paging)
				assert.Equal(t, want, got, "%T", paging)
			}
			for opts.MaxItems = 10; opts.MaxItems <= min(11, size); opts.MaxItems++ {
				before := api.Stats().Requests
				got, err := ids(upstream.Items[upstreamtest.Item](t.Context(), client, url, paging, &opts))
				require.NoError(t, err)
				assert.Equal(t, want[:opts.MaxItems], got)
				assert.Equal(t, opts.MaxItems-9, api.Stats().Requests-before, "%T fetched a page too many", paging)
			}
		}
	}
}

// scripted answers with each page in turn, and then with the last for ever. A
// page may start with a Link header and a line break.
func scripted(asked *[]string, pages ...string) *http.Client {
	return &http.Client{Transport: inMemory(func(w http.ResponseWriter, r *http.Request) {
		page := pages[min(len(*asked), len(pages)-1)]
		*asked = append(*asked, r.URL.RequestURI())
		if link, body, ok := strings.Cut(page, "\n"); ok {
			w.Header().Set("Link", link)
			page = body
		}
		fmt.Fprint(w, page)
	})}
}

func TestPagesThatGoWrong(t *testing.T) {
	type pages = []string
	const first = `{"items":[{"id":1}],"next_cursor":"a","next":"?p=2","total":3}`
	shape, loop, cursor := upstream.ErrPageShape, upstream.ErrPageLoop, upstream.Cursor{}
	for name, c := range map[string]struct {
		paging upstream.Paging
		pages  pages
		items  int
		want   error
	}{
		"cursor left out at the end": {cursor, pages{first, `{"items":[{"id":2}],"next_billing":"soon"}`}, 2, nil},
		"empty page in the middle":   {cursor, pages{`{"items":[],"next_cursor":"z"}`, first, `{"items":null,"next_cursor":""}`}, 1, nil},
		"equal items, new cursor":    {cursor, pages{first, `{"items":[{"id":1}],"next_cursor":null}`}, 2, nil},
		"byte order mark":            {cursor, pages{"\ufeff" + `{"items":[{"id":1}]}`}, 1, nil},
		"short page is not the end":  {upstream.Offset{}, pages{`{"items":[{"id":1},{"id":2}]}`, `{"items":[{"id":3}]}`, `{"items":[{"id":4}]}`, `{"items":[]}`}, 4, nil},
		"last page number":           {upstream.PageNumber{LastPath: "m.last"}, pages{`{"items":[{"id":1}],"m":{"last":2}}`, `{"items":[{"id":2}],"m":{"last":"2"}}`}, 2, nil},
		"items renamed":              {cursor, pages{first, `{"results":[{"id":2}]}`}, 1, shape},
		"items now an object":        {cursor, pages{`{"items":{"id":2}}`}, 0, shape},
		"item changed type":          {cursor, pages{`{"items":[{"id":"x"}]}`}, 0, shape},
		"null item":                  {cursor, pages{`{"items":[null]}`}, 0, shape},
		"error with status 200":      {cursor, pages{`{"items":null,"error":"quota"}`}, 0, shape},
		"login page":                 {cursor, pages{first, `<html>`}, 1, shape},
		"no body":                    {cursor, pages{``}, 0, shape},
		"cut off":                    {cursor, pages{`{"items":[{"id":1}`}, 0, shape},
		"cursor renamed":             {cursor, pages{`{"items":[{"id":1}],"meta":{"nextPageToken":"a"}}`}, 1, shape},
		"cursor now an object":       {cursor, pages{`{"items":[{"id":1}],"next_cursor":{}}`}, 1, shape},
		"ends before its total":      {upstream.Offset{TotalPath: "total"}, pages{first, `{"items":[],"total":3}`}, 1, shape},
		"key renamed":                {upstream.Keyset{KeyPath: "uid"}, pages{first}, 1, shape},
		"link to another origin":     {upstream.NextURL{}, pages{`{"items":[{"id":1}],"next":"//example.net/x"}`}, 1, shape},
		"link to plain HTTP":         {upstream.LinkHeader{}, pages{"<http://api.example.com/x>; rel=next\n" + first}, 1, shape},
		"malformed Link":             {upstream.LinkHeader{}, pages{"/x; rel=next\n" + first}, 1, shape},
		"cursor ignored":             {cursor, pages{first}, 1, loop},
		"offset ignored":             {upstream.Offset{}, pages{first}, 1, loop},
		"cursor comes round":         {cursor, pages{first, `{"items":[],"next_cursor":"b"}`, `{"items":[{"id":2}],"next_cursor":"a"}`}, 2, loop},
		"GraphQL nodes":              {connection, pages{`{"items":{"nodes":[{"id":1}],"pageInfo":{"hasNextPage":false}}}`}, 1, nil},
		"GraphQL errors":             {connection, pages{`{"errors":[{"message":"x"}],"items":{"nodes":[],"pageInfo":{"hasNextPage":false}}}`}, 0, shape},
		"GraphQL null":               {connection, pages{`{"items":null}`}, 0, shape},
		"GraphQL without pageInfo":   {connection, pages{`{"items":{"nodes":[{"id":1}]}}`}, 1, shape},
		"GraphQL cursor ignored":     {connection, pages{`{"items":{"nodes":[{"id":1}],"pageInfo":{"hasNextPage":true,"endCursor":"a"}}}`}, 1, loop},
	} {
		client := scripted(new([]string), c.pages...)
		got, err := ids(upstream.Items[upstreamtest.Item](t.Context(), client, nowhere, c.paging, &upstream.PageOptions{ItemsPath: "items"}))
		assert.ErrorIs(t, err, c.want, name)
		assert.Len(t, got, c.items, name)
	}
}

func TestNextRequest(t *testing.T) {
	const start = "/v1/list?f=a;b&page=0&z=%20"
	for want, c := range map[string]struct {
		paging upstream.Paging
		page   string
	}{
		"/v1/list?f=a;b&z=%20&page=1":          {upstream.PageNumber{}, `[1]`},
		start + "&after=9007199254740993":      {upstream.Keyset{}, `[{"id":9007199254740993}]`},
		"/v1/more?ids=1,2":                     {upstream.LinkHeader{}, `<a>; title="x, <b>; rel=next"; rel=prev, <more?ids=1,2> ; REL = "last Next"` + "\n[1]"},
		"/v1/list?$skip=2":                     {upstream.NextURL{NextPath: "@odata.nextLink"}, `{"value":[1],"@odata.nextLink":"?$skip=2"}`},
		start + "&pageToken=a%26admin%3D1%2B1": {upstream.Cursor{Param: "pageToken", NextPath: "t"}, `{"value":[1],"t":"a&admin=1+1"}`},
	} {
		var asked []string
		opts := upstream.PageOptions{MaxPages: 2}
		if strings.HasPrefix(c.page, "{") {
			opts.ItemsPath = "value"
		}
		var last error
		for item, err := range upstream.Items[any](t.Context(), scripted(&asked, c.page), nowhere+start, c.paging, &opts) {
			last = err
			if object, ok := item.(map[string]any); ok {
				assert.Equal(t, json.Number("9007199254740993"), object["id"])
			}
		}
		assert.Equal(t, []string{start, want}, asked)
		assert.Error(t, last, "the list never ends")
	}
}

func TestPageOptions(t *testing.T) {
	read := func(opts upstream.PageOptions, pages ...string) ([]int, error) {
		opts.ItemsPath = "data"
		return ids(upstream.Items[upstreamtest.Item](t.Context(), scripted(new([]string), pages...), nowhere, upstream.Keyset{}, &opts))
	}
	const more, last = `{"data":[{"id":1}],"has_more":true}`, `{"data":[{"id":2}],"has_more":false}`
	got, err := read(upstream.PageOptions{MorePath: "has_more", MaxPages: 2, MaxPageBytes: int64(len(last))}, more, last)
	require.NoError(t, err)
	assert.Equal(t, []int{1, 2}, got)

	_, err = read(upstream.PageOptions{OmitsEmpty: true}, more, `{}`)
	require.NoError(t, err)
	_, err = read(upstream.PageOptions{MorePath: "hasMore"}, more)
	require.ErrorIs(t, err, upstream.ErrPageShape)
	_, err = read(upstream.PageOptions{MaxPages: 1}, more, last)
	require.ErrorContains(t, err, "MaxPages")
	_, err = read(upstream.PageOptions{MaxPageBytes: int64(len(more)) - 1}, more)
	require.ErrorContains(t, err, "MaxPageBytes")
}

// A query is retried like a GET, which a mutation must never be.
func TestGraphQLRefusesMutations(t *testing.T) {
	for query, refused := range map[string]bool{
		"mutation { archive { id } }": true, "# tidy\n  mutation Tidy($id: ID) { archive }": true, "\ufeffmutation{archive}": true,
		"fragment F on Item { id } mutation { archive { ...F } }": true, "query { mutations { id } }": false,
	} {
		var asked []string
		_, err := ids(upstream.Items[upstreamtest.Item](t.Context(), scripted(&asked, "{}"), nowhere, upstream.GraphQL{Query: query}, nil))
		require.Error(t, err)
		assert.Equal(t, refused, len(asked) == 0, query)
	}
}

func TestPageStatusIsAnError(t *testing.T) {
	bubble(t, func(t *testing.T, api *upstreamtest.Server, opts upstream.Options) {
		api.Script(fault{Status: 429, RetryAfter: "3600"})
		_, err := ids(upstream.Items[upstreamtest.Item](t.Context(), newClient(t, opts), api.URL+"/items", upstream.Cursor{}, nil))
		var status *upstream.StatusError
		require.ErrorAs(t, err, &status)
		assert.Equal(t, time.Hour, status.RetryAfter())
	})
}

// FuzzItems checks that no page or Link header causes a panic, an endless list
// or a request to another origin.
func FuzzItems(f *testing.F) {
	f.Add(`{"a":{"b":[{"id":1}]},"next":"//x","next_cursor":7}`, `<?p=2>; rel="next"`)
	f.Add(`{"a":{"b":{"edges":[{"node":1}],"pageInfo":{"hasNextPage":true,"endCursor":"c"}}}}`, `<`)
	f.Fuzz(func(t *testing.T, body, link string) {
		client := &http.Client{Transport: inMemory(func(w http.ResponseWriter, r *http.Request) {
			require.Equal(t, "https://api.example.com", r.URL.Scheme+"://"+strings.ToLower(r.URL.Hostname()))
			w.Header().Set("Link", link)
			fmt.Fprint(w, body)
		})}
		for _, paging := range []upstream.Paging{upstream.Offset{}, upstream.Cursor{}, upstream.Keyset{}, upstream.LinkHeader{}, upstream.NextURL{}, connection} {
			failed := false
			for _, err := range upstream.Items[any](t.Context(), client, nowhere, paging, &upstream.PageOptions{ItemsPath: "a.b", MaxPages: 5}) {
				require.False(t, failed, "something followed an error")
				failed = err != nil
			}
		}
	})
}
