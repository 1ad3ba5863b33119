package main

import (
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/spf13/cobra"
)

// showProgress prints the state of a long run to standard error every few
// seconds, and nothing for a short one.
func showProgress(cmd *cobra.Command, state func() string) (stop func()) {
	done, start := make(chan struct{}), time.Now()
	var wg sync.WaitGroup
	wg.Go(func() {
		for ticks := time.Tick(2 * time.Second); ; {
			select {
			case <-ticks:
				fmt.Fprintf(cmd.ErrOrStderr(), "%v: %s\n", time.Since(start).Round(time.Second), state())
			case <-done:
				return
			}
		}
	})
	return func() {
		close(done)
		wg.Wait()
	}
}

func milliseconds(ms float64) string {
	if ms == 0 {
		return "-"
	}
	return fmt.Sprintf("%.0f ms", max(ms, 1))
}

// plain quotes text that would break a table or steer a terminal.
func plain(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsGraphic(r) }) {
		return strconv.QuoteToGraphic(text)
	}
	return text
}
