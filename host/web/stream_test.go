package web_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/host/llm"
	"github.com/appweft/appweft/host/llm/llmtest"
	"github.com/appweft/appweft/host/thread"
	"github.com/appweft/appweft/host/web"
)

func TestRejoinInMidTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		model := make(heldModel)
		s := newSite(t, model, nil)
		thread := s.newThread()
		assert.Contains(t, s.ok("POST "+thread+"/messages", `{"text":"Hello"}`), `{"message":{"index":0`)
		model <- `**So far** <!--APP_DATA:{"meta":{},"data":[{"id":9007199254740993},`
		synctest.Wait()

		events := s.follow(thread)
		snapshot := events.next()
		assert.True(t, snapshot.Busy)
		assert.Equal(t, "Hello", snapshot.Messages[0].Text)
		assert.Equal(t, "<p><strong>So far</strong></p>\n", snapshot.Draft.HTML)

		model <- `{"id":2}]}:END_APP_DATA-->`
		model <- ""
		assert.Equal(t, 1, events.until("message").Index)
		assert.Contains(t, events.next().raw, "9007199254740993")
		assert.Nil(t, events.untilIdle().Error)
		after := s.follow(thread).next()
		assert.Len(t, after.Messages, 2)
		assert.True(t, !after.Busy && after.Draft == nil && after.Partial == nil, after.raw)
	})
}

// Whenever a reader joins, it ends up with each message, and each piece of text, once.
func TestJoiningAtAnyMomentLosesAndRepeatsNothing(t *testing.T) {
	const turns = 20
	reply := strings.Repeat("0123456789", 40)
	s := newSite(t, llmtest.Func(func(*llm.Request) llmtest.Reply { return llmtest.Say(reply) }), nil)
	thread := s.newThread()
	var readers []stream
	for range turns {
		readers = append(readers, s.follow(thread))
		s.ok("POST "+thread+"/messages", `{"text":"Go"}`)
		readers = append(readers, s.follow(thread))
	}
	for _, events := range readers {
		for length, draft := 0, ""; length < 2*turns; {
			switch e := events.next(); e.kind {
			case "snapshot":
				if length, draft = len(e.Messages), ""; e.Draft != nil {
					draft = e.Draft.Text
				}
			case "text":
				draft += e.Text
			case "message":
				require.Equal(t, length, e.Index)
				require.Equal(t, strings.TrimPrefix(e.Text, "Go"), draft)
				length, draft = length+1, ""
			case "end":
				require.FailNow(t, "the stream ended")
			}
		}
	}
}

func TestSlowReaderGetsASnapshotAndHoldsUpNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reply := strings.Repeat("word ", 1<<19)
		s := newSite(t, llmtest.Script(llmtest.Reply{Text: reply, ChunkBytes: 1 << 16}), nil)
		thread := s.newThread()
		events := s.follow(thread)
		synctest.Wait()
		s.ok("POST "+thread+"/messages", `{"text":"Go"}`)
		synctest.Wait()
		assert.Empty(t, events.next().Messages)
		caughtUp := events.next()
		require.Equal(t, "snapshot", caughtUp.kind)
		assert.Len(t, caughtUp.Messages[1].Text, len(reply)-1)
	})
}

func TestRenderingsOfAReplyAreLinearInItsSize(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reply := strings.Repeat("A line of *text*.\n\n", 1000)
		s := newSite(t, llmtest.Script(llmtest.Reply{Text: reply, Delay: time.Second}), nil)
		thread := s.newThread()
		events := s.follow(thread)
		events.next()
		s.ok("POST "+thread+"/messages", `{"text":"Go"}`)
		total, e := 0, events.until("text")
		for ; e.kind == "text"; e = events.next() {
			total += len(e.HTML)
		}
		assert.Greater(t, total, 5*len(e.HTML))
		assert.Less(t, total, 18*len(e.HTML))
	})
}

func TestStopAndCloseKeepWhatWasSaid(t *testing.T) {
	for _, how := range []string{"stop", "close"} {
		synctest.Test(t, func(t *testing.T) {
			model := make(heldModel)
			s := newSite(t, model, nil)
			thread := s.newThread()
			s.ok("POST "+thread+"/messages", `{"text":"Hello"}`)
			model <- "Half"
			synctest.Wait()
			if how == "stop" {
				events := s.follow(thread)
				events.next()
				s.ok("POST "+thread+"/stop", "")
				assert.Nil(t, events.untilIdle().Error)
			} else {
				require.NoError(t, s.handler.Close())
				assert.Equal(t, http.StatusServiceUnavailable, s.do("POST "+thread+"/start", "").Code)
			}
			assert.Contains(t, s.ok("GET "+thread+"/messages", ""), `"text":"Half","incomplete":true`)
		})
	}
}

func TestAFailureIsLoggedAndNotQuoted(t *testing.T) {
	for name, model := range map[string]llm.Model{
		"model_failed": llmtest.Script(llmtest.Reply{Err: errors.New("bad key sk-123")}),
		"internal":     llmtest.Func(func(*llm.Request) llmtest.Reply { panic("bad key sk-123") }),
	} {
		var log strings.Builder
		s := newSite(t, model, &web.Options{Logger: slog.New(slog.NewTextHandler(&log, nil))})
		thread := s.newThread()
		events := s.follow(thread)
		events.next()
		s.ok("POST "+thread+"/messages", `{"text":"Hello"}`)
		end := events.untilIdle()
		assert.Equal(t, name, end.Error.Code)
		assert.NotContains(t, end.raw, "sk-123", name)
		assert.Contains(t, log.String(), "sk-123", name)
	}
}

func TestASilentModelIsReported(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, make(heldModel), nil)
		thread := s.newThread()
		events := s.follow(thread)
		events.next()
		s.ok("POST "+thread+"/messages", `{"text":"Hello"}`)
		assert.Equal(t, "timeout", events.untilIdle().Error.Code)
	})
}

func TestStreamNoticesChangesMadeElsewhere(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var signedOut atomic.Bool
		s := newSite(t, llmtest.Script(llmtest.Say("Hi.")), &web.Options{Principal: func(r *http.Request) (string, error) {
			if signedOut.Load() || !strings.HasPrefix(r.URL.Path, "/chat/") {
				return "", errors.New("signed out")
			}
			return "first", nil
		}})
		id := decode[event](t, s.ok("POST /chat/api/threads", `{"channel":"crm"}`)).ID
		events := s.follow("/chat/api/threads/" + id)
		events.next()
		for _, err := range s.host.Send(t.Context(), "first", id, "Hello") {
			require.NoError(t, err)
		}
		assert.Len(t, events.until("snapshot").Messages, 2)
		signedOut.Store(true)
		assert.Equal(t, "signed_out", events.until("error").Code)
		assert.Equal(t, "end", events.next().kind)
	})
}

func TestDeleteEndsTurnsAndStreams(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, make(heldModel), &web.Options{MaxTurns: 1})
		thread := s.newThread()
		s.ok("POST "+thread+"/messages", `{"text":"Hello"}`)
		events := s.follow(thread)
		events.next()
		s.ok("DELETE "+thread, "")
		assert.Equal(t, "not_found", events.until("error").Code)
		synctest.Wait()
		s.ok("POST "+s.newThread()+"/start", "")
	})
}

func TestLimitsAreEachPrincipalsOwn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, make(heldModel), &web.Options{Principal: byHeader, MaxStreams: 1, MaxTurns: 1})
		for _, user := range []site{s, s.as("second")} {
			thread := user.newThread()
			user.follow(thread).until("snapshot")
			user.ok("POST "+thread+"/messages", `{"text":"Hello"}`)
			assert.Equal(t, http.StatusTooManyRequests, user.do("GET "+thread+"/events", "").Code)
			assert.Equal(t, http.StatusTooManyRequests, user.do("POST "+user.newThread()+"/messages", `{"text":"Hello"}`).Code)
		}
	})
}

func TestAViewsCallIsAnsweredToItsCallerAlone(t *testing.T) {
	s := newSite(t, nil, nil)
	thread := s.newThread()
	answered := make(chan string)
	events := s.follow(thread)
	events.next()
	go func() {
		answered <- s.do("POST "+thread+"/actions", `{"action":"tool_call","payload":{"tool":"wipe"}}`).Body.String()
	}()
	question := events.until("question")
	assert.Equal(t, question.ID, decode[event](t, s.ok("GET "+thread, "")).Questions[0].ID)
	s.ok("POST /api/questions/"+question.ID, `{"decision":"accept"}`)
	assert.Contains(t, <-answered, "wiped")
	assert.NotContains(t, s.ok("POST "+thread+"/actions", `{"action":"navigate","payload":{"app":"grid","params":{"id":1}}}`), path.Base(thread))
	s.ok("POST "+thread+"/actions", `{"action":"dance"}`)
	assert.Equal(t, []string{"answer", "warning"}, []string{events.next().kind, events.next().kind})
}

func TestAViewThatLeavesTakesItsQuestionAlong(t *testing.T) {
	s := newSite(t, nil, nil)
	thread := s.newThread()
	events := s.follow(thread)
	events.next()
	ctx, leave := context.WithCancel(t.Context())
	go s.handler.ServeHTTP(httptest.NewRecorder(), s.request(ctx, http.MethodPost, thread+"/actions", `{"action":"tool_call","payload":{"tool":"wipe"}}`))
	events.until("question")
	leave()
	assert.Contains(t, events.until("answer").raw, `"decision":"cancel"`)
}

func TestMessagesComeInPages(t *testing.T) {
	s := newSite(t, llmtest.Func(func(*llm.Request) llmtest.Reply { return llmtest.Say("Yes.") }), nil)
	thread := s.newThread()
	for i := range 60 {
		for _, err := range s.host.Send(t.Context(), web.LocalPrincipal, path.Base(thread), fmt.Sprint(i)) {
			require.NoError(t, err)
		}
	}
	assert.Equal(t, 20, decode[event](t, s.ok("GET "+thread, "")).Messages[0].Index)
	assert.Len(t, decode[[]event](t, s.ok("GET "+thread+"/messages?before=20", "")), 20)
}

func TestStreamsEndWithTheServer(t *testing.T) {
	for _, how := range []string{"Shutdown", "Close"} {
		s := newSite(t, nil, nil)
		server := httptest.NewServer(s.handler)
		res, err := http.Get(server.URL + s.newThread() + "/events")
		require.NoError(t, err)
		assert.Equal(t, "text/event-stream", res.Header.Get("Content-Type"))
		stream{t, bufio.NewReader(res.Body)}.until("snapshot")
		if how == "Shutdown" {
			require.NoError(t, server.Config.Shutdown(context.Background()))
		} else {
			require.NoError(t, s.handler.Close())
		}
		_, _ = io.Copy(io.Discard, res.Body)
		res.Body.Close()
		server.Close()
	}
}

func TestAMessageIsAcknowledgedByItselfAfterACrash(t *testing.T) {
	s := newSite(t, llmtest.Script(llmtest.Say("Hello.")), nil)
	route := s.newThread()
	lease, err := s.host.Threads().Lock(t.Context(), web.LocalPrincipal, path.Base(route))
	require.NoError(t, err)
	_, err = lease.Append(nil, thread.Message{Role: thread.RoleAssistant, Calls: []thread.Call{{ID: "open"}}})
	require.NoError(t, errors.Join(err, lease.Release()))
	assert.Contains(t, s.ok("POST "+route+"/messages", `{"text":"Still there?"}`), "Still there?")
}
