// Command bench times appweft against its peers, side by side in one run.
//
//	go -C bench run . [-time 300ms] [-cpuprofile FILE] [FILTER...]
//
// A row runs when its name contains any FILTER. A row below its target is
// marked MISS; the exit code is non-zero only when a row could not be measured.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"runtime"
	"runtime/pprof"
	"time"
)

func main() {
	log.SetFlags(0)
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	b := &bench{}
	flag.DurationVar(&b.budget, "time", 300*time.Millisecond, "time spent on each contender of a row")
	profile := flag.String("cpuprofile", "", "write a CPU profile to this file")
	flag.Parse()
	b.filters = flag.Args()

	if *profile != "" {
		f, err := os.Create(*profile)
		if err != nil {
			return err
		}
		defer f.Close()
		if err := pprof.StartCPUProfile(f); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}

	fmt.Printf("%s %s/%s, %d cores\n", runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.GOMAXPROCS(0))
	printLine("row", "ours", "peer", "ratio", "target", "")
	for _, suite := range suites {
		suite(b)
	}
	fmt.Printf("%d rows, %d targets missed\n", b.rows, b.misses)
	switch {
	case b.rows == 0:
		return fmt.Errorf("bench: no row matches %q", b.filters)
	case b.broken > 0:
		return fmt.Errorf("bench: %d rows could not be measured", b.broken)
	}
	return nil
}
