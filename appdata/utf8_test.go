package appdata

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func TestValidUTF8AgreesWithTheStandardLibrary(t *testing.T) {
	edges := []byte("\x00\x7f\x80\x8f\x90\x9f\xa0\xbf\xc0\xc1\xc2\xdf\xe0\xe1\xec\xed\xee\xef\xf0\xf1\xf3\xf4\xf5\xff")
	n := len(edges)
	// Four bytes stand in the tail, within a stride, and across two.
	for _, place := range []struct{ at, size int }{{0, 4}, {3, 32}, {28, 64}, {30, 64}} {
		data := []byte(strings.Repeat("a", place.size))
		for i := range n * n * n * n {
			copy(data[place.at:], []byte{edges[i%n], edges[i/n%n], edges[i/n/n%n], edges[i/n/n/n]})
			if got := validUTF8(data); got != utf8.Valid(data) {
				t.Fatalf("validUTF8(%q) = %t", data, got)
			}
		}
	}
}
