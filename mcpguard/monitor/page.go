package monitor

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"html/template"
	"net/http"
	"slices"
	"strings"

	"github.com/appweft/appweft/internal/loopback"
)

//go:embed page.html
var pageSource string

var page = template.Must(template.New("page").Parse(pageSource))

var worstFirst = []Status{Unreachable, Unhealthy, Degraded, Pending, Healthy, Disabled}

// Summary counts the servers by status, as in "1 degraded, 29 healthy".
func (r Report) Summary() string {
	var parts []string
	for _, status := range worstFirst {
		if n := r.Counts[status]; n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, status))
		}
	}
	return strings.Join(parts, ", ")
}

// ServeHTTP shows the latest results and starts no check. It answers with the
// [Report] as JSON if the path ends in .json or the request accepts that, and
// otherwise with a page that reloads itself, worst server first.
func (m *Monitor) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !m.opts.AllowRemote && !loopback.Caller(r) {
		http.Error(w, "This status page is shown only on its own machine.", http.StatusForbidden)
		return
	}
	report, h := m.Report(), w.Header()
	h.Set("Cache-Control", "no-store")
	h.Set("X-Content-Type-Options", "nosniff")
	// Writing fails only for a client that has gone.
	if strings.HasSuffix(r.URL.Path, ".json") || strings.Contains(r.Header.Get("Accept"), "application/json") {
		h.Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(report)
		return
	}
	slices.SortStableFunc(report.Servers, func(a, b Result) int {
		return slices.Index(worstFirst, a.Status) - slices.Index(worstFirst, b.Status)
	})
	h.Set("Content-Type", "text/html; charset=utf-8")
	h.Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'")
	_ = page.Execute(w, report)
}
