package eval

import (
	"slices"

	"github.com/appweft/appweft/channel/routing"
	"github.com/appweft/appweft/host/llm"
)

// Outcome is the verdict on one fixture.
type Outcome string

// The outcomes.
const (
	Passed    Outcome = "passed"
	WrongTool Outcome = "wrong-tool" // other calls than those expected, or in another order
	WrongArgs Outcome = "wrong-args"
	// Errored is for a request that failed, and for a reply that was empty or
	// cut off. It is never taken for a decision to call no tool.
	Errored Outcome = "error"
)

// Call is a tool call, expected or made.
type Call struct {
	Tool string `json:"tool"`
	// Args has json.Number for numbers.
	Args map[string]any `json:"args,omitempty"`
	// Malformed is what the model wrote as arguments, if it is no JSON object.
	Malformed string `json:"malformed,omitempty"`
}

// Result is what the model did with one fixture.
type Result struct {
	ID       string  `json:"id,omitempty"`
	Message  string  `json:"message"`
	Outcome  Outcome `json:"outcome"`
	Expected []Call  `json:"expected"`
	Calls    []Call  `json:"calls"`
	// Problem is the first difference, or the error.
	Problem string `json:"problem,omitempty"`
	// Reply is the text of the model's last reply.
	Reply string `json:"reply,omitempty"`
	// LatencyMS is the time to the end of the first reply.
	LatencyMS float64   `json:"latencyMs"`
	Usage     llm.Usage `json:"usage"`
}

func newResult(f routing.Fixture) Result {
	r := Result{ID: f.ID, Message: f.Message, Outcome: Errored, Expected: []Call{}, Calls: []Call{}}
	for _, call := range f.Calls {
		r.Expected = append(r.Expected, Call{Tool: call.Tool, Args: call.Args})
	}
	return r
}

// Report is one run of a channel's fixtures.
type Report struct {
	Channel string `json:"channel"`
	App     string `json:"app"`
	// StandInTools is set when the model saw no real descriptions or schemas,
	// so that the score says less about production.
	StandInTools bool `json:"standInTools"`
	Score
	// Results are in the order of the fixtures.
	Results []Result `json:"results"`
}

// Score sums up results.
type Score struct {
	Fixtures int `json:"fixtures"`
	Passed   int `json:"passed"`
	Errors   int `json:"errors"`
	// Accuracy is Passed over Fixtures, so errors count against it.
	Accuracy float64 `json:"accuracy"`
	// RightTools counts the fixtures with the expected calls, whatever their arguments.
	RightTools int `json:"rightTools"`
	// ArgsChecked counts those of them that expect arguments or got malformed
	// ones, and ArgsMatched those whose arguments were right.
	ArgsChecked int `json:"argsChecked"`
	ArgsMatched int `json:"argsMatched"`
	// MedianMS and P95MS are latencies by nearest rank, without errors.
	MedianMS float64   `json:"medianMs"`
	P95MS    float64   `json:"p95Ms"`
	Usage    llm.Usage `json:"usage"`
}

// Total scores results, which may come from several reports.
func Total(results []Result) Score {
	s := Score{Fixtures: len(results)}
	var latencies []float64
	for _, r := range results {
		s.Usage.Add(r.Usage)
		switch r.Outcome {
		case Errored:
			s.Errors++
			continue
		case WrongArgs:
			s.RightTools++
			s.ArgsChecked++
		case Passed:
			s.Passed++
			s.RightTools++
			if slices.ContainsFunc(r.Expected, func(c Call) bool { return len(c.Args) > 0 }) {
				s.ArgsChecked++
				s.ArgsMatched++
			}
		}
		latencies = append(latencies, r.LatencyMS)
	}
	if n := len(latencies); n > 0 {
		slices.Sort(latencies)
		s.Accuracy = float64(s.Passed) / float64(s.Fixtures)
		s.MedianMS, s.P95MS = latencies[(n-1)/2], latencies[(95*n-1)/100]
	}
	return s
}
