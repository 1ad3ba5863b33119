package thread_test

import (
	"encoding/json"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/appweft/appweft/host/thread"
)

// These bytes are format 1, as users have it. Add to them; never edit them.
const (
	head1 = `{"version":1,"thread":{"id":"t","channel":"crm","app":"grid","params":{"id":9007199254740993},"title":"Leads",` +
		`"allowed":[{"server":"crm","name":"delete"}],"viewContext":"two kept","created":"2026-01-02T03:04:05.000000006Z",` +
		`"updated":"2026-01-03T00:00:00Z","archived":"2026-02-03T00:00:00Z","length":2},"messageBytes":300,"dataBytes":150,"dataRevision":3}`
	data1 = `{"origin":"tool","revision":3,"length":2,"call":{"id":"a","tool":{"server":"crm","name":"list"},"arguments":{"n":1}},"result":{"content":[]}}` +
		"\n" + `{"z":1.0,"a":"<b>"}`
	call1   = `{"index":0,"time":"2026-01-03T00:00:00Z","role":"assistant","text":"é\n","calls":[{"id":"a","tool":{"server":"crm","name":"list"},"arguments":{"n":1}}],"incomplete":true,"problem":"p"}`
	result1 = `{"index":1,"time":"2026-01-03T00:00:00Z","role":"tool","text":"no","callId":"a","isError":true}`
	export1 = `{"version":1,"thread":{"id":"t","channel":"crm","app":"grid","params":{"id":9007199254740993},"title":"Leads",` +
		`"allowed":[{"server":"crm","name":"delete"}],"viewContext":"two kept","created":"2026-01-02T03:04:05.000000006Z",` +
		`"updated":"2026-01-03T00:00:00Z","archived":"2026-02-03T00:00:00Z","length":2,"data":{"value":{"z":1.0,"a":"<b>"},"origin":"tool",` +
		`"revision":3,"length":2,"call":{"id":"a","tool":{"server":"crm","name":"list"},"arguments":{"n":1}},"result":{"content":[]}}},` +
		`"messages":[` + call1 + "," + result1 + "]}\n"
)

func TestFormat1OpensWhole(t *testing.T) {
	store := thread.NewMemoryStore()
	rec := thread.Record{Principal: "p", ID: "t", Revision: 1, Bytes: 800, Head: []byte(head1), Data: []byte(data1)}
	require.NoError(t, store.Write(t.Context(), rec, [][]byte{[]byte(call1), []byte(result1)}))
	m, err := thread.New(store, nil)
	require.NoError(t, err)
	defer m.Close()
	var out strings.Builder
	require.NoError(t, m.Export(t.Context(), &out, "p"))
	assert.Equal(t, export1, out.String())

	// As an editor might have saved it.
	imported, err := m.Import(t.Context(), strings.NewReader("\ufeff\r\n"+strings.ReplaceAll(export1, "\n", "\r\n\r\n")), "q")
	require.NoError(t, err)
	out.Reset()
	require.NoError(t, m.Export(t.Context(), &out, "q"))
	want := strings.NewReplacer(`"id":"t"`, `"id":"`+imported[0].ID+`"`, `"allowed":[{"server":"crm","name":"delete"}],`, "").Replace(export1)
	assert.Equal(t, want, out.String())
}

func TestAnyTextIsReadBack(t *testing.T) {
	text := rapid.StringOf(rapid.OneOf(rapid.Rune(), rapid.RuneFrom([]rune("\"\\/\x00\x1f\x7f\n\u2028\ufffd😀<u"))))
	rapid.Check(t, func(t *rapid.T) {
		m, err := thread.New(thread.NewMemoryStore(), nil)
		require.NoError(t, err)
		defer m.Close()
		said := text.Draw(t, "text")
		object, _ := json.Marshal(map[string]string{said: said})
		created, err := m.Create(t.Context(), thread.Thread{Channel: "c", Params: object, Title: said})
		require.NoError(t, err)
		lease, err := m.Lock(t.Context(), "", created.ID)
		require.NoError(t, err)
		defer func() { _ = lease.Release() }()
		call := thread.Call{ID: said, Arguments: object}
		written, err := lease.Append(&thread.Data{Value: object, Call: &call}, thread.Message{Role: thread.RoleAssistant, Text: said, Calls: []thread.Call{call}})
		require.NoError(t, err)

		got, err := m.Get(t.Context(), "", created.ID)
		require.NoError(t, err)
		assert.Equal(t, said, got.Title)
		assert.Equal(t, lease.Thread(), got)
		read, err := m.Messages(t.Context(), got, 0, 1)
		require.NoError(t, err)
		assert.Equal(t, written, read)
	})
}

func TestDamagedMessageIsAnError(t *testing.T) {
	for n := 1; n < len(call1); n++ {
		store := thread.NewMemoryStore()
		rec := thread.Record{ID: "t", Revision: 1, Head: []byte(head1)}
		require.NoError(t, store.Write(t.Context(), rec, [][]byte{[]byte(call1[:n]), []byte(result1)}))
		m, err := thread.New(store, nil)
		require.NoError(t, err)
		require.ErrorContains(t, m.Export(t.Context(), io.Discard, ""), "message 0 of t is damaged", call1[:n])
		require.NoError(t, m.Close())
	}
}
