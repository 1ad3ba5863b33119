package oauth

// Held returns the number of principals that s holds in memory.
func (s *Source) Held() (n int) {
	for range s.entries.Range {
		n++
	}
	return n
}
