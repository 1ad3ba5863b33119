package routing

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/appweft/appweft/channel"
	"github.com/appweft/appweft/channel/internal/toolname"
)

// ErrNoRoutes reports a channel that has no routing rules to generate from.
var ErrNoRoutes = errors.New("routing: the channel has no routing rules")

// requests holds ways to ask for each intent. ONE and MANY stand for the singular
// and plural of what the tool acts on.
var requests = map[string][]string{
	toolname.List:      {"list all MANY", "show my MANY", "find the latest MANY"},
	toolname.Get:       {"show the details of ONE 42", "open ONE 17", "look up ONE 8"},
	toolname.Create:    {"create a new ONE called Example", "add a new ONE named Sample", "set up a new ONE called Trial"},
	toolname.Update:    {"rename ONE 42 to Example", "change the name of ONE 17 to Sample", "update ONE 8 to be called Trial"},
	toolname.Delete:    {"delete ONE 42", "remove ONE 17", "get rid of ONE 8"},
	toolname.Analytics: {"show this month's ONE statistics", "summarise last quarter's ONE figures", "report the ONE totals for this year"},
}

// manners wrap a request. There are enough for one tool to fill a suite.
var manners = []string{
	"Please %s", "Can you %s?", "I need to %s", "Could you %s for me?", "I'd like to %s", "Go ahead and %s",
	"Now %s", "Would you %s?", "Let's %s", "Help me %s", "Next, %s", "I want to %s", "Just %s", "Quickly %s",
}

// Generate returns a starting suite of at least 20 English fixtures that covers
// the channel's routing rules. The result depends on the channel alone. It has no
// expected arguments, and the rules' own examples are also in the prompt: add
// arguments, and messages from real users.
func Generate(c *channel.Channel) (*Suite, error) {
	routes := c.Routes()
	if len(routes) == 0 {
		return nil, fmt.Errorf("%w: %s needs prompt.routing or tools", ErrNoRoutes, c.ID)
	}
	g := generator{seen: map[string]bool{}}
	ways := waysToAsk(routes)
	for _, route := range routes {
		for _, message := range route.When {
			g.add(message, route.Intent, "", route)
		}
	}
	const otherKinds = 7 // fixtures that follow the single calls
	for round, manner := range manners {
		if round >= 2 && len(g.fixtures)+otherKinds >= minFixtures {
			break
		}
		for i, route := range routes {
			g.add(fmt.Sprintf(manner, ways[i][round%len(ways[i])]), route.Intent, "", route)
		}
	}
	for _, message := range []string{"Hello!", "Thanks, that is all I needed.", "What can you help me with?"} {
		g.add(message, noTool, "answer without a tool")
	}
	for _, message := range []string{"Change it.", "Do the same for the other one."} {
		g.add(message, ambiguous, "ask for clarification")
	}
	last := len(routes) - 1
	for n, pair := range [][2]int{{0, min(1, last)}, {last, 0}} {
		first, second := ways[pair[0]], ways[pair[1]]
		message := fmt.Sprintf(manners[n], first[0]+", and then "+second[len(second)-1])
		g.add(message, multiPart, "", routes[pair[0]], routes[pair[1]])
	}
	return &Suite{Service: c.ID, Fixtures: g.fixtures}, nil
}

type generator struct {
	fixtures []Fixture
	seen     map[string]bool
}

func (g *generator) add(message, kind, behavior string, routes ...channel.Route) {
	key := messageKey(message)
	if key == "" || g.seen[key] {
		return
	}
	f := Fixture{Message: message, Category: kind, ExpectedBehavior: behavior}
	for _, route := range routes {
		f.Calls = append(f.Calls, Call{Tool: route.Tool})
	}
	g.fixtures, g.seen[key] = append(g.fixtures, f), true
}

// waysToAsk words requests for each route. Where the stock wording would suit two
// routes, both are asked for by the words of their tools' names.
func waysToAsk(routes []channel.Route) [][]string {
	key := func(r channel.Route) [2]string { return [2]string{r.Intent, singular(toolname.Parse(r.Tool).Subject)} }
	uses := map[[2]string]int{}
	for _, route := range routes {
		uses[key(route)]++
	}
	ways := make([][]string, len(routes))
	for i, route := range routes {
		name := toolname.Parse(route.Tool)
		if requests[route.Intent] == nil || uses[key(route)] > 1 {
			ways[i] = []string{cmp.Or(name.Words, route.Tool)}
			continue
		}
		one := cmp.Or(singular(name.Subject), "record")
		nouns := strings.NewReplacer("ONE", one, "MANY", plural(one))
		for _, request := range requests[route.Intent] {
			ways[i] = append(ways[i], nouns.Replace(request))
		}
	}
	return ways
}

// endings pairs the regular singular and plural endings, most specific first.
var endings = [][2]string{
	{"ay", "ays"}, {"ey", "eys"}, {"y", "ies"}, {"ss", "sses"}, {"us", "uses"}, {"x", "xes"}, {"ch", "ches"}, {"sh", "shes"}, {"", "s"},
}

func singular(noun string) string {
	for _, e := range endings {
		if stem, ok := strings.CutSuffix(noun, e[1]); ok {
			return stem + e[0]
		}
		if e[0] != "" && strings.HasSuffix(noun, e[0]) {
			break
		}
	}
	return noun
}

func plural(noun string) string {
	i := slices.IndexFunc(endings, func(e [2]string) bool { return strings.HasSuffix(noun, e[0]) })
	return strings.TrimSuffix(noun, endings[i][0]) + endings[i][1]
}
