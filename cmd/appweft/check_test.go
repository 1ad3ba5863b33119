package main

import (
	"encoding/json"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/appweft/appweft/internal/faulty"
)

func TestCheckACommand(t *testing.T) {
	for kind, want := range map[string]int{"healthy": 0, "degraded": 0, "unhealthy": 1} {
		program, args := faulty.Command(kind)
		code, stdout, _ := appweft(t, "", append([]string{"check", "--", program}, append(args, "--json")...)...)
		assert.Equal(t, want, code)
		assert.Contains(t, stdout, "shop 1.2")
		assert.Regexp(t, `(?m)^health .*`+kind, stdout)
	}
}

func TestCheckAURLWithCredentials(t *testing.T) {
	server := faulty.Handler(faulty.Server("healthy"), false)
	url := faulty.URL(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer open-sesame" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		server.ServeHTTP(w, r)
	}))
	t.Setenv(tokenVariable, "open-sesame")
	code, stdout, _ := appweft(t, "", "check", url, "--json")
	assert.Equal(t, 0, code)
	assert.True(t, json.Valid([]byte(stdout)))
	code, stdout, _ = appweft(t, "", "check", url, "-H", "authorization: Bearer other")
	assert.Equal(t, 1, code)
	assert.Contains(t, stdout, "HTTP 401")
}

func TestCheckUsageErrorsQuoteNothing(t *testing.T) {
	for _, args := range [][]string{{}, {"--"}, {"node", "sesame"}, {"ftp://h/sesame"}, {"sesame", "--", "x"}, {"-H", "sesame", "ftp://h"}} {
		code, _, stderr := appweft(t, "", append([]string{"check"}, args...)...)
		assert.Equal(t, 2, code, args)
		assert.NotContains(t, stderr, "sesame")
	}
}
