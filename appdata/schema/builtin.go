package schema

import (
	"embed"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"sync"

	"github.com/appweft/appweft/appdata"
)

// ErrUnknownType is returned by [Builtin] for a name that is not in [Names].
var ErrUnknownType = errors.New("schema: unknown app type")

// appType is what a built-in type has besides its JSON Schema in builtin/.
type appType struct {
	name   string
	goType reflect.Type
	// recommended lists members whose absence is a warning, as paths in which *
	// stands for every item of a list.
	recommended string
	advise      func(*adviser, *value) // further warnings, or nil
	markers     appdata.Markers
}

var appTypes = []appType{
	{
		name: "dashboard", goType: reflect.TypeFor[Dashboard](),
		recommended: "title timeFrame recent recent/*/title recent/*/date recent/*/type",
	},
	{
		name: "data-grid", goType: reflect.TypeFor[DataGrid](), advise: (*adviser).sameColumns,
		recommended: "title meta/total meta/page meta/pageSize",
	},
	{
		name: "detail-card", goType: reflect.TypeFor[DetailCard](),
		recommended: "status created lastActivity",
	},
	{
		name: "form", goType: reflect.TypeFor[Form](),
		recommended: "title description fields/*/name fields/*/label fields/*/type fields/*/required",
	},
	{
		name: "calendar", goType: reflect.TypeFor[Calendar](), advise: (*adviser).eventTimes,
		recommended: "title events/*/title events/*/start events/*/end events/*/status",
	},
	{
		name: "timeline", goType: reflect.TypeFor[Timeline](), advise: (*adviser).newestFirst,
		recommended: "title events/*/title events/*/description events/*/date events/*/type",
	},
	{
		name: "pipeline", goType: reflect.TypeFor[Pipeline](),
		recommended: "title stages/*/name stages/*/items stages/*/items/*/name stages/*/items/*/value",
	},
	{
		name: "analytics", goType: reflect.TypeFor[Analytics](),
		recommended: "title timeFrame",
	},
	{
		name: "workflow", goType: reflect.TypeFor[Workflow](), markers: appdata.WorkflowMarkers(),
		recommended: "connections",
	},
}

//go:embed builtin/*.json
var builtinDocs embed.FS

// builtins compiles each app type when it is first asked for.
var builtins = func() map[string]func() (*Schema, error) {
	byName := map[string]func() (*Schema, error){}
	for i := range appTypes {
		byName[appTypes[i].name] = sync.OnceValues(appTypes[i].compile)
	}
	return byName
}()

func (t *appType) compile() (*Schema, error) {
	doc, err := builtinDocs.ReadFile("builtin/" + t.name + ".json")
	if err != nil {
		return nil, err
	}
	s, err := Compile(doc)
	if err != nil {
		return nil, err
	}
	s.app = t
	parser, err := appdata.New(&appdata.Options{Markers: t.markers})
	return s.WithParser(parser), err
}

// Names returns the names of the built-in app types.
func Names() []string {
	names := make([]string, len(appTypes))
	for i, t := range appTypes {
		names[i] = t.name
	}
	return names
}

// Builtin returns the schema of a built-in app type, such as "data-grid". The
// "workflow" type reads and asks for [appdata.WorkflowMarkers], and the others
// for the default markers.
func Builtin(name string) (*Schema, error) {
	if compiled, ok := builtins[name]; ok {
		return compiled()
	}
	return nil, fmt.Errorf("%w %q; the types are %s", ErrUnknownType, name, strings.Join(Names(), ", "))
}
