package mcpguard

import (
	"cmp"
	"fmt"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/appweft/appweft/session"
)

// sessions caps and expires the SDK's HTTP sessions, which it cannot do itself.
type sessions struct {
	opts  *Options
	store *session.Store[liveSession]
	posts gate // HTTP requests whose answers are still to be delivered
}

type liveSession struct {
	*mcp.ServerSession
	principal string
}

func newSessions(o *Options) (*sessions, error) {
	s := &sessions{opts: o}
	var err error
	s.store, err = session.New(&session.Options[liveSession]{
		Name:            "mcpguard",
		MaxSessions:     o.MaxSessions,
		MaxPerPrincipal: o.MaxSessionsPerPrincipal,
		FairShare:       true,
		IdleTimeout:     o.SessionTimeout,
		SweepInterval:   min(cmp.Or(o.SessionTimeout, time.Minute), time.Minute),
		OnEvict:         s.evicted,
	})
	if err != nil {
		return nil, fmt.Errorf("mcpguard: %w", err)
	}
	return s, nil
}

// use keeps the session of c from being evicted until release is called, and
// admits it first if c opens it.
func (s *sessions) use(c *call, method string) (release func(), err error) {
	live := liveSession{c.session.(*mcp.ServerSession), c.caller.Principal}
	if live.ID() == "" {
		return func() {}, nil
	}
	if method != methodInitialize || live.InitializeParams() != nil {
		_, release, _ = s.store.Pin(live.ID())
		return release, nil
	}
	place, err := s.store.Reserve(s.shareOf(c))
	if err != nil {
		c.peer.full.Store(true) // and the SDK closes a session that failed to initialize
		s.report(SessionEvent{Change: "refused", Principal: live.principal})
		return nil, err
	}
	return func() {
		defer place.Release()
		switch {
		case live.InitializeParams() == nil: // refused, and the SDK closes it
		case place.Commit(live.ID(), live) != nil:
			go live.Close() // which waits for this very request
		default:
			s.report(SessionEvent{Change: "opened", Principal: live.principal})
		}
	}, nil
}

// shareOf names the share of the store that a caller's sessions count towards.
func (s *sessions) shareOf(c *call) string {
	switch {
	case c.local:
		return ""
	case s.opts.Verifier != nil && !c.caller.SignedIn():
		return "\x00" // so that many addresses cannot outnumber the signed-in users
	}
	return c.account()
}

func (s *sessions) evicted(e session.Eviction[liveSession]) {
	// Closing is instant, unless the client has stopped reading its stream or
	// owes the server an answer. That must not hold up the one who needs the place.
	done := make(chan struct{})
	go func() {
		defer close(done)
		_ = e.Value.Close() // there is nobody left to tell
	}()
	within(time.Second, done)
	s.report(SessionEvent{Change: "closed", Reason: e.Reason.String(), Principal: e.Value.principal, Age: e.Age})
}

func (s *sessions) report(e SessionEvent) {
	e.Sessions = s.store.Len()
	s.opts.Logger.Debug("mcp session", "change", e.Change, "reason", e.Reason, "principal", e.Principal, "sessions", e.Sessions)
	if s.opts.OnSession != nil {
		s.opts.OnSession(e)
	}
}

// close ends every session, once the answers under way have been delivered.
func (s *sessions) close() {
	s.posts.shut(cancelGrace)
	_ = s.store.Close() // always nil
}
