package telemetry_test

import (
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"go.yaml.in/yaml/v4"

	"github.com/appweft/appweft/telemetry"
)

func manual() string { return string(must(os.ReadFile("../docs/telemetry.md"))) }

// documented runs a scenario. What it reports must be in the manual's table,
// and must hold none of the values that the scenarios call secret.
func documented(t *testing.T, scenario func(*testing.T, *rig)) {
	r, page := newRig(t, telemetry.Options{}), manual()
	scenario(t, r)
	assert.NotContains(t, r.dump(), "secret")
	for _, p := range r.points() {
		row := regexp.MustCompile("(?m)^\\| `" + regexp.QuoteMeta(p.metric.Name) + "` .*").FindString(page)
		require.NotEmpty(t, row, p.metric.Name)
		for _, label := range p.labels.ToSlice() {
			assert.Contains(t, row, "`"+string(label.Key)+"`")
		}
	}
}

// exported returns the names that Prometheus's usual translation gives a metric.
func exported(m metricdata.Metrics) []string {
	name := strings.ReplaceAll(m.Name, ".", "_")
	switch sum, ok := m.Data.(metricdata.Sum[int64]); {
	case !ok:
		return []string{name + "_seconds_count", name + "_seconds_sum", name + "_seconds_bucket"}
	case sum.IsMonotonic:
		return []string{name + "_total"}
	}
	return []string{name}
}

func TestManualNamesOnlyWhatIsReported(t *testing.T) {
	labels := map[string][]string{} // by exported name
	reported := map[string]bool{}
	for _, scenario := range []func(*testing.T, *rig){outage, fallback, sessions, serving, fullServer, turns, calls} {
		r := newRig(t, telemetry.Options{})
		scenario(t, r)
		for _, p := range r.points() {
			reported[p.metric.Name] = true
			for _, name := range exported(p.metric) {
				labels[name] = append(labels[name], "job", "le")
				for _, label := range p.labels.ToSlice() {
					labels[name] = append(labels[name], strings.ReplaceAll(string(label.Key), ".", "_"))
				}
			}
		}
	}
	var listed []string
	for _, row := range regexp.MustCompile("(?m)^\\| `(\\S+)` \\| (histogram|counter|level) ").FindAllStringSubmatch(manual(), -1) {
		listed = append(listed, row[1])
	}
	assert.ElementsMatch(t, slices.Collect(maps.Keys(reported)), listed)

	var rules struct {
		Groups []struct{ Rules []struct{ Expr string } }
	}
	require.NoError(t, yaml.Unmarshal([]byte(regexp.MustCompile("(?s)```yaml\n(.*?)```").FindStringSubmatch(manual())[1]), &rules))
	require.NotEmpty(t, rules.Groups[0].Rules)
	noise, word := regexp.MustCompile(`"[^"]*"|\[\w+\]|\b(sum|by|rate|increase|histogram_quantile|and)\b`), regexp.MustCompile(`[a-z]\w*`)
	for _, rule := range rules.Groups[0].Rules {
		words := word.FindAllString(noise.ReplaceAllString(rule.Expr, ""), -1)
		i := slices.IndexFunc(words, func(w string) bool { return labels[w] != nil })
		require.GreaterOrEqual(t, i, 0, "no metric in %s", rule.Expr)
		for _, w := range words {
			assert.True(t, labels[w] != nil || slices.Contains(labels[words[i]], w), "%s in %s", w, rule.Expr)
		}
	}
}
