package upstream

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Paging is the way in which an API leads from one page to the next: [Offset],
// [PageNumber], [Cursor], [Keyset], [LinkHeader], [NextURL] or [GraphQL].
type Paging interface {
	// next returns the position after a page, with no URL if there is none.
	next(*page) (position, error)
}

// queried is a [Paging] that does more than GET an array.
type queried interface {
	start(first *url.URL) (position, error)
	locate(*page) error
}

// Offset asks for each page by the number of items before it. The list ends
// with an empty page and not with a short one, since servers cap page sizes.
type Offset struct {
	// Param is the query parameter. The default is "offset".
	Param string
	// TotalPath is the path of the list's length. It saves the last request, and
	// makes a list that ends too soon an error. By default none is read.
	TotalPath string
}

func (o Offset) next(p *page) (position, error) {
	param := cmp.Or(o.Param, "offset")
	offset, err := p.param(param, 0)
	if err != nil {
		return position{}, err
	}
	return p.advance(param, offset+p.count, o.TotalPath, offset+p.count)
}

// PageNumber asks for each page by its number. The first page is number 1 unless
// the first URL says otherwise, as with "?page=0". The list ends with an empty page.
type PageNumber struct {
	// Param is the query parameter. The default is "page".
	Param string
	// LastPath is the path of the last page's number. It saves the last request,
	// and makes a list that ends too soon an error. By default none is read.
	LastPath string
}

func (n PageNumber) next(p *page) (position, error) {
	param := cmp.Or(n.Param, "page")
	number, err := p.param(param, 1)
	if err != nil {
		return position{}, err
	}
	return p.advance(param, number+1, n.LastPath, number)
}

// param returns the number in a query parameter of the page's own request.
func (p *page) param(name string, otherwise int) (int, error) {
	text := p.asked.Query().Get(name)
	if text == "" {
		return otherwise, nil
	}
	n, err := strconv.Atoi(text)
	if err != nil {
		return 0, fmt.Errorf("upstream: the URL's parameter %q is not a whole number", name)
	}
	return n, nil
}

// advance sets param to next, unless the page is empty or reached has got to
// the number at endPath.
func (p *page) advance(param string, next int, endPath string, reached int) (position, error) {
	if endPath != "" {
		text, _ := scalar(p.root.find(endPath))
		end, err := strconv.Atoi(text)
		switch {
		case err != nil:
			return position{}, p.lacks(fmt.Sprintf("whole number at %q", endPath))
		case reached >= end:
			return position{}, nil
		case p.count == 0:
			return position{}, fmt.Errorf("%w: the page is empty at %d, although %q is %d", ErrPageShape, reached, endPath, end)
		}
	}
	if p.count == 0 {
		return position{}, nil
	}
	return p.withParam(param, strconv.Itoa(next)), nil
}

// Cursor passes on a cursor or page token that each page holds. The list ends
// when that is null, empty or left out, and not at an empty page.
type Cursor struct {
	// Param is the query parameter. The default is "cursor".
	Param string
	// NextPath is the path of the cursor. The default is "next_cursor".
	NextPath string
}

func (c Cursor) next(p *page) (position, error) {
	cursor, err := p.lead(cmp.Or(c.NextPath, "next_cursor"))
	if cursor == "" {
		return position{}, err
	}
	return p.withParam(cmp.Or(c.Param, "cursor"), cursor), nil
}

// Keyset asks for the items after the last one seen. The list ends with an empty page.
type Keyset struct {
	// Param is the query parameter. The default is "after".
	Param string
	// KeyPath is the path of the key within an item. The default is "id".
	KeyPath string
}

func (k Keyset) next(p *page) (position, error) {
	if p.count == 0 {
		return position{}, nil
	}
	items, path := split(p.items), cmp.Or(k.KeyPath, "id")
	key, _ := scalar(asObject(items[len(items)-1]).find(path))
	if key == "" {
		return position{}, fmt.Errorf("%w: the last item has no string or number at %q", ErrPageShape, path)
	}
	return p.withParam(cmp.Or(k.Param, "after"), key), nil
}

// LinkHeader follows the Link header's rel="next" (RFC 8288) until there is none.
type LinkHeader struct{}

const linkParamSyntax = `\s*;\s*([^\s=;,]*)\s*(?:=\s*("(?:[^"\\]|\\.)*"|[^;,"]*))?`

var (
	linkValue = regexp.MustCompile(`^[\s,]*<([^>]*)>((?:` + linkParamSyntax + `)*)`)
	linkParam = regexp.MustCompile(linkParamSyntax)
)

func (LinkHeader) next(p *page) (position, error) {
	p.led = true
	for rest := strings.Join(p.header.Values("Link"), ","); strings.Trim(rest, " \t,") != ""; {
		link := linkValue.FindStringSubmatch(rest)
		if link == nil {
			return position{}, fmt.Errorf("%w: the Link header is malformed", ErrPageShape)
		}
		for _, param := range linkParam.FindAllStringSubmatch(strings.ToLower(link[2]), -1) {
			if param[1] == "rel" && slices.Contains(strings.Fields(strings.Trim(param[2], `"'`)), "next") {
				return p.follow(strings.TrimSpace(link[1]))
			}
		}
		rest = rest[len(link[0]):]
	}
	return position{}, nil
}

// NextURL follows a link that each page holds, until that is null, empty or left out.
type NextURL struct {
	// NextPath is the path of the link. The default is "next".
	NextPath string
}

func (n NextURL) next(p *page) (position, error) {
	link, err := p.lead(cmp.Or(n.NextPath, "next"))
	if link == "" {
		return position{}, err
	}
	return p.follow(link)
}

// GraphQL reads a connection, at a [PageOptions.ItemsPath] such as
// "data.repository.issues". The query must select nodes or edges { node }, and
// pageInfo { hasNextPage endCursor }. It is a read, so it is retried like a GET.
// A response with errors is an error, even if it has data too.
type GraphQL struct {
	// Query is the GraphQL document, which must not be a mutation. Required.
	Query string
	// Variables are sent with every page.
	Variables map[string]any
	// Param is the variable that takes the cursor. The default is "after".
	Param string
}

var mutation = regexp.MustCompile(`(?m)(^|\})[\s,\x{FEFF}]*mutation\s*(\w+\s*)?[({@]`)

func (g GraphQL) start(first *url.URL) (position, error) {
	if g.Query == "" || mutation.MatchString(g.Query) {
		return position{}, errors.New("upstream: GraphQL.Query is empty or a mutation")
	}
	return g.position(first, g.Variables)
}

func (g GraphQL) position(endpoint *url.URL, variables map[string]any) (position, error) {
	query, err := json.Marshal(map[string]any{"query": g.Query, "variables": variables})
	if err != nil {
		return position{}, fmt.Errorf("upstream: GraphQL.Variables: %w", err)
	}
	return position{endpoint, query}, nil
}

func (GraphQL) locate(p *page) error {
	if !isBlank(p.root["errors"]) {
		var problems []struct{ Message string }
		_ = json.Unmarshal(p.root["errors"], &problems) // what cannot be read stays unsaid
		return fmt.Errorf("%w: the query failed: %.200q", ErrPageShape, problems[:min(len(problems), 3)])
	}
	connection := asObject(p.root.find(p.opts.ItemsPath))
	if p.items = connection["nodes"]; isArray(p.items) {
		return nil
	}
	var edges []struct{ Node json.RawMessage }
	if !isArray(connection["edges"]) || json.Unmarshal(connection["edges"], &edges) != nil {
		return p.lacks(fmt.Sprintf("nodes or edges at %q", p.opts.ItemsPath))
	}
	p.items = []byte("[")
	for i, edge := range edges {
		if edge.Node == nil {
			return fmt.Errorf("%w: edge %d has no node", ErrPageShape, i)
		}
		if i > 0 {
			p.items = append(p.items, ',')
		}
		p.items = append(p.items, edge.Node...)
	}
	p.items = append(p.items, ']')
	return nil
}

func (g GraphQL) next(p *page) (position, error) {
	p.led = true
	path := p.opts.ItemsPath + ".pageInfo"
	var info struct {
		HasNextPage *bool
		EndCursor   string
	}
	err := json.Unmarshal(p.root.find(path), &info)
	switch {
	case err != nil || info.HasNextPage == nil || *info.HasNextPage && info.EndCursor == "":
		return position{}, p.lacks(fmt.Sprintf("hasNextPage and endCursor at %q", path))
	case !*info.HasNextPage:
		return position{}, nil
	}
	variables := map[string]any{}
	maps.Copy(variables, g.Variables)
	variables[cmp.Or(g.Param, "after")] = info.EndCursor
	return g.position(p.asked, variables)
}
