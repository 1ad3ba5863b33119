// Package loopback decides whether an HTTP caller is on this machine, for
// handlers that serve only such callers until authentication is configured.
package loopback

import (
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

// Caller reports whether r came straight from a program on this machine.
//
// The peer's address alone does not show that: a reverse proxy or tunnel on
// this machine connects from loopback on behalf of anyone, and so does a
// browser whose page has pointed its own domain name at 127.0.0.1. So r must
// also name a loopback host and carry no header that proxies add. Nor may it
// be HTTP/1.0, the only trace that nginx's plain proxy_pass has long left. A
// proxy that leaves none at all cannot be told from a local program.
func Caller(r *http.Request) bool {
	peer, err := netip.ParseAddrPort(r.RemoteAddr)
	if err != nil || !peer.Addr().IsLoopback() || !Host(r.Host) || r.Proto == "HTTP/1.0" {
		return false
	}
	for name := range r.Header {
		if addedByProxy(name) {
			return false
		}
	}
	return true
}

// Host reports whether host, with or without a port, names this machine:
// a loopback address, "localhost" or a name under it (RFC 6761).
func Host(host string) bool {
	name := strings.ToLower((&url.URL{Host: host}).Hostname())
	name = strings.TrimSuffix(name, ".")
	if name == "localhost" || strings.HasSuffix(name, ".localhost") {
		return true
	}
	addr, err := netip.ParseAddr(name)
	return err == nil && addr.IsLoopback()
}

// addedByProxy takes a header name in canonical form.
func addedByProxy(name string) bool {
	switch name {
	case "Forwarded", "Via", "X-Real-Ip", "X-Client-Ip", "X-Cluster-Client-Ip", "True-Client-Ip",
		"Cf-Connecting-Ip", "Fastly-Client-Ip", "Fly-Client-Ip", "Cdn-Loop":
		return true
	}
	for _, prefix := range [...]string{"X-Forwarded", "X-Original-", "X-Envoy-", "Tailscale-"} {
		if strings.HasPrefix(name, prefix) {
			return true
		}
	}
	return false
}
