package e2e

import (
	"fmt"
	"testing"

	"github.com/appweft/appweft/internal/wire"
)

// BenchmarkGrid is here, and not in bench, because it needs the browser. Each
// step but the update is timed in the page, to the end of the next frame.
func BenchmarkGrid(b *testing.B) {
	const timed = `(async () => {
		const frame = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
		await frame();
		const start = performance.now();
		%s;
		await frame();
		return performance.now() - start;
	})()`
	for _, rows := range []int{1000, 10_000, 100_000} {
		b.Run(fmt.Sprint(rows), func(b *testing.B) {
			app := startBrowser(b).showBuiltin(b, "data-grid", longGrid(rows, ""), nil)
			update := viewResult(longGrid(rows, " Ltd"), wire.View{})
			total := map[string]float64{}
			for b.Loop() {
				app.push(update)
				b.StopTimer()
				for _, step := range [][2]string{
					{"sort", `document.querySelectorAll("th button")[1].click()`},
					{"scroll", `document.querySelector(".scroller").scrollTop += 2000`},
					{"search", `const box = document.querySelector("[type=search]");
						box.value = box.value === "acc" ? "account" : "acc";
						box.dispatchEvent(new Event("input", {bubbles: true}))`},
				} {
					total[step[0]] += evalIn[float64](app.frame, fmt.Sprintf(timed, step[1]))
				}
				b.StartTimer()
			}
			for step, ms := range total {
				b.ReportMetric(ms/float64(b.N), "ms/"+step)
			}
		})
	}
}
