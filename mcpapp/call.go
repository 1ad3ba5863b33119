package mcpapp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/appweft/appweft/appdata/schema"
	"github.com/appweft/appweft/internal/rounds"
	"github.com/appweft/appweft/internal/wire"
)

// objectSchema compiles the schema that a tool was given, or else infers one
// from T. It returns nil when T is any.
func objectSchema[T any](given any) (s *schema.Schema, err error) {
	switch {
	case given != nil:
		s, err = compileSchema(given)
	case reflect.TypeFor[T]() == reflect.TypeFor[any]():
		return nil, nil
	default:
		s, err = schema.For[T]()
	}
	if err != nil {
		return nil, err
	}
	var root struct{ Type any }
	if json.Unmarshal(s.JSON(), &root) != nil || root.Type != "object" {
		return nil, fmt.Errorf(`the schema of %v needs "type": "object"; wrap a list or a single value in a struct`, reflect.TypeFor[T]())
	}
	return s, nil
}

// appTypeOf returns the name of T if it is a built-in app type.
func appTypeOf[T any]() string {
	s, err := schema.For[T]()
	if err != nil {
		return ""
	}
	return s.Name()
}

// run returns a result that the caller may modify.
func (t *typedTool[In, Out]) run(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	var result mcp.CallToolResult
	var in In
	if err := t.input.decode(req.Params.Arguments, &in); err != nil {
		result.SetError(fmt.Errorf("%w: %w", wire.ErrArguments, err))
		return &result, nil
	}
	given, out, err := t.handler(ctx, req, in)
	if protocol, ok := err.(*jsonrpc.Error); ok { //nolint:errorlint // as in the SDK, wrapping makes it a tool error
		return nil, protocol
	}
	if err != nil {
		result.SetError(err)
		return &result, nil
	}
	if given != nil {
		result = *given
	}
	if result.IsError || rounds.Unfinished(&result) {
		return &result, nil
	}
	data, err := t.encode(out)
	if err != nil {
		return nil, fmt.Errorf("mcpapp: output of tool %q: %w", req.Params.Name, err)
	}
	result.StructuredContent = data
	if len(result.Content) == 0 {
		result.Content = []mcp.Content{&mcp.TextContent{Text: summarize(data)}}
	}
	return &result, nil
}

func (t *typedTool[In, Out]) encode(out Out) (json.RawMessage, error) {
	data, err := t.marshal(out)
	if err != nil {
		return nil, err
	}
	for _, s := range []*schema.Schema{t.output, t.appType} {
		if s != nil {
			if err := s.Validate(data); err != nil {
				return nil, err
			}
		}
	}
	if data[0] != '{' {
		return nil, errors.New("it is not a JSON object")
	}
	return data, nil
}

// marshal spares the app types json.Marshal's second pass over what they write.
func (t *typedTool[In, Out]) marshal(out Out) ([]byte, error) {
	if app, ok := any(&out).(json.Marshaler); ok && t.output != nil && t.output.Name() != "" {
		return app.MarshalJSON()
	}
	return marshalFilled(&out)
}
