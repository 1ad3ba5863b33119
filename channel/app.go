package channel

import (
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"regexp"
	"strings"

	"github.com/appweft/appweft/appdata"
	"github.com/appweft/appweft/appdata/schema"
	"github.com/appweft/appweft/channel/internal/source"
	"github.com/appweft/appweft/intake"
)

var markerSets = map[string]appdata.Markers{"app-data": appdata.DefaultMarkers(), "workflow": appdata.WorkflowMarkers()}

// resolve checks an app and makes it ready to run.
func (c *checker) resolve(at string, app *App, prompt string) *Resolved {
	r := &Resolved{Channel: c.channel, App: app, ChannelPrompt: prompt}
	c.checkLabels(at+".", app.ID, app.Name, app.Icon)
	c.checkCall(at+".tool", app.Tool)
	c.checkCall(at+".dataTool", app.DataTool)
	for i, entry := range app.ViewTools {
		c.checkTool(index(at+".viewTools", i), entry)
	}
	builtin := c.checkType(at, app)
	r.View = c.checkView(at, app)
	r.Schema, r.Markers = c.checkSchema(at, app, builtin)
	r.Intake = c.checkIntake(at+".intake", app)
	r.Addon = c.writeAddon(at+".intake.systemPromptAddon", r, builtin)
	r.ThreadPrompt = r.writeThreadPrompt()

	t := &r.Tokens
	t.Channel, t.Thread, t.Addon = c.count(prompt), c.opts.CountTokens(r.ThreadPrompt), c.count(r.Addon)
	t.Composed = t.Channel + c.count(separator) + t.Thread
	if r.Addon != "" {
		t.Composed += c.count(separator) + t.Addon
	}
	c.checkBudget(at+".intake.systemPromptAddon", "the addon", t.Addon, c.opts.MaxAddonTokens)
	c.checkBudget(at, "the composed prompt", t.Composed, c.opts.MaxComposedTokens)
	return r
}

// checkType fills in the app's type and returns its schema, if it has one.
func (c *checker) checkType(at string, app *App) *schema.Schema {
	field := at + ".type"
	if in := app.Intake; in != nil && in.Category != "" {
		if app.Type == "" {
			app.Type, field = in.Category, at+".intake.category"
		} else if app.Type != in.Category {
			c.fail("conflict", field, fmt.Sprintf("the type is %q but the intake's category is %q", app.Type, in.Category), "keep one of them")
		}
	}
	if app.Type == "" && app.Tool == nil && (app.File == "" || app.Schema == nil) {
		c.fail("missing-field", at+".intake.category", "the app has no type", "set it, or type, to one of "+strings.Join(c.types, ", "))
	}
	if app.Type == "" || !c.oneOf("unknown-type", field, app.Type, "an app type", c.types) {
		return nil
	}
	builtin, _ := schema.Builtin(app.Type) // the name is known
	return builtin
}

func (c *checker) checkView(at string, app *App) View {
	if app.PostMessage && app.File == "" {
		c.fail("conflict", at+".postMessage", "only a file view can use plain postMessage", "remove it, or set file")
	}
	if app.File != "" && app.Tool != nil {
		c.fail("conflict", at+".tool", "both file and tool give the view", "remove one; dataTool fills a file view from a tool")
	}
	switch {
	case app.File != "":
		return c.fileView(at+".file", app.File)
	case app.Tool != nil:
		c.checkLaunchTool(at+".tool", app.Tool)
		return View{Tool: app.Tool}
	}
	return View{Builtin: app.Type}
}

// checkSchema returns the app's schema, set to read the app's markers.
func (c *checker) checkSchema(at string, app *App, builtin *schema.Schema) (*schema.Schema, appdata.Markers) {
	s, markers := builtin, appdata.DefaultMarkers()
	if builtin != nil {
		markers = builtin.Parser().Markers()
	}
	if app.Schema != nil {
		var err error
		if s, err = c.ownSchema(at+".schema", app.Schema); err != nil {
			c.fail("bad-schema", at+".schema", err.Error(), "give a JSON Schema, or the path of one relative to the manifest")
		} else if own := s.Parser().Markers(); own != appdata.DefaultMarkers() {
			markers = own
		}
	}
	if app.Markers != "" && c.oneOf("bad-value", at+".markers", app.Markers, "a kind of markers", []string{"app-data", "workflow"}) {
		markers = markerSets[app.Markers]
	}
	if s != nil && s.Parser().Markers() != markers {
		parser, _ := appdata.New(&appdata.Options{Markers: markers}) // they come from a parser
		s = s.WithParser(parser)
	}
	return s, markers
}

func (c *checker) ownSchema(at string, value any) (*schema.Schema, error) {
	switch v := value.(type) {
	case *schema.Schema:
		if v == nil {
			return nil, errors.New("the schema is a nil pointer")
		}
		return v, nil
	case []byte:
		value = json.RawMessage(v)
	case string:
		doc, err := c.readSchema(v)
		if err != nil {
			return nil, err
		}
		value = doc
	case map[string]any:
		if c.doc != nil {
			value = c.doc.JSON(at) // the prompt lists the properties in their author's order
		}
	case json.RawMessage, bool:
	default:
		// A struct that describes data would marshal to a schema that accepts anything.
		if _, ok := v.(json.Marshaler); !ok {
			return nil, fmt.Errorf("a value of type %T is not a schema", v)
		}
	}
	text, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	return c.compile(text)
}

func (c *checker) readSchema(name string) (json.RawMessage, error) {
	file := path.Join(c.folder, name)
	target, _, err := c.locate(file)
	if path.IsAbs(name) {
		err = source.ErrOutside
	}
	if err != nil {
		return nil, fmt.Errorf("%q %s", name, source.Describe(err))
	}
	c.dir.used[file] = true
	doc, problems := c.dir.tree.Document(target)
	if doc != nil {
		problems = doc.Decode(new(any))
	}
	if len(problems) > 0 {
		return nil, fmt.Errorf("%s:%d: %s", file, problems[0].Line, problems[0].Message)
	}
	return doc.JSON(""), nil
}

func (c *checker) checkIntake(at string, app *App) *intake.Intake {
	if app.Intake == nil {
		if in, err := intake.Default(app.Type); err == nil && app.Tool == nil {
			return &in
		}
		return nil
	}
	app.Intake.Category = app.Type
	for _, f := range app.Intake.Lint() {
		if f.Subject != "category" { // checkType knows when an app needs none
			f.Subject = at + "." + f.Subject
			c.add(f)
		}
	}
	return app.Intake
}

// writeAddon returns the intake's addon, completed from the schema unless it
// shows the model a block itself.
func (c *checker) writeAddon(at string, r *Resolved, builtin *schema.Schema) string {
	var own string
	// A default intake's addon would ignore the app's own schema and markers.
	if r.Intake != nil && (builtin == nil || r.Intake.SystemPromptAddon != builtin.Prompt()) {
		own = strings.TrimSpace(r.Intake.SystemPromptAddon)
		c.checkRoutedTools(at, own)
	}
	switch {
	case r.Schema == nil || c.checkExamples(at, own, r):
		return own
	case own == "":
		return r.Schema.Shape()
	}
	return own + "\n" + r.Schema.Shape()
}

// checkExamples checks every block in an addon, and reports whether there is one.
func (c *checker) checkExamples(at, addon string, r *Resolved) (found bool) {
	for _, other := range markerSets {
		if other != r.Markers && len(exampleBlocks(addon, other)) > 0 {
			found = true
			c.fail("bad-example", at, fmt.Sprintf("an example begins %s but the app reads %s", other.Open, r.Markers.Open), "change the example, or set markers")
		}
	}
	blocks := exampleBlocks(addon, r.Markers)
	if !found && !strings.Contains(addon, r.Markers.Open) {
		// The parser also finds a block whose markers are misspelt.
		if result, _ := r.Schema.Parser().Parse(addon); result.Outcome == appdata.Repaired {
			blocks = []string{addon}
		}
	}
	for i, block := range blocks {
		found = true
		switch result, err := r.Schema.Read(block); {
		case err != nil:
			c.fail("bad-example", at, fmt.Sprintf("example %d is refused: %s", i+1, strings.Join(strings.Fields(err.Error()), " ")),
				"write it in full as the schema asks, or remove it to have one written for you")
		case len(result.Repairs) > 0:
			c.warn("sloppy-example", at, fmt.Sprintf("example %d is read only after a repair (%s)", i+1, result.Repairs[0].Kind), "write it as strict JSON that fits the schema")
		}
	}
	return found
}

// exampleBlocks returns each opening marker that JSON follows, with the text up
// to its closing marker. A marker that is merely mentioned, or that encloses a
// placeholder, is not an example.
func exampleBlocks(text string, m appdata.Markers) []string {
	var blocks []string
	for i, part := range strings.Split(text, m.Open) {
		body, _, closed := strings.Cut(part, m.Close)
		if i == 0 || !opensJSON.MatchString(body) || placeholder.MatchString(body) {
			continue
		}
		if closed {
			body += m.Close
		}
		blocks = append(blocks, m.Open+body)
	}
	return blocks
}

var (
	opensJSON   = regexp.MustCompile("^\\s*(```\\w*\\s*)?[{[]")
	placeholder = regexp.MustCompile(`^\s*[{[][\pL\s.…_<>]+[]}]\s*$`) // such as {...} or {your JSON}
)
