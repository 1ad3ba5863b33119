package schema

// Every app type goes through the record codec, which is what keeps Extra.

// MarshalJSON implements [encoding/json.Marshaler].
func (d Dashboard) MarshalJSON() ([]byte, error) { return marshalRecord(d) }

// UnmarshalJSON implements [encoding/json.Unmarshaler].
func (d *Dashboard) UnmarshalJSON(data []byte) error { return unmarshal(data, d) }

// MarshalJSON implements [encoding/json.Marshaler].
func (d DataGrid) MarshalJSON() ([]byte, error) { return marshalRecord(d) }

// UnmarshalJSON implements [encoding/json.Unmarshaler].
func (d *DataGrid) UnmarshalJSON(data []byte) error { return unmarshal(data, d) }

// MarshalJSON implements [encoding/json.Marshaler].
func (d DetailCard) MarshalJSON() ([]byte, error) { return marshalRecord(d) }

// UnmarshalJSON implements [encoding/json.Unmarshaler].
func (d *DetailCard) UnmarshalJSON(data []byte) error { return unmarshal(data, d) }

// MarshalJSON implements [encoding/json.Marshaler].
func (f Form) MarshalJSON() ([]byte, error) { return marshalRecord(f) }

// UnmarshalJSON implements [encoding/json.Unmarshaler].
func (f *Form) UnmarshalJSON(data []byte) error { return unmarshal(data, f) }

// MarshalJSON implements [encoding/json.Marshaler].
func (c Calendar) MarshalJSON() ([]byte, error) { return marshalRecord(c) }

// UnmarshalJSON implements [encoding/json.Unmarshaler].
func (c *Calendar) UnmarshalJSON(data []byte) error { return unmarshal(data, c) }

// MarshalJSON implements [encoding/json.Marshaler].
func (t Timeline) MarshalJSON() ([]byte, error) { return marshalRecord(t) }

// UnmarshalJSON implements [encoding/json.Unmarshaler].
func (t *Timeline) UnmarshalJSON(data []byte) error { return unmarshal(data, t) }

// MarshalJSON implements [encoding/json.Marshaler].
func (p Pipeline) MarshalJSON() ([]byte, error) { return marshalRecord(p) }

// UnmarshalJSON implements [encoding/json.Unmarshaler].
func (p *Pipeline) UnmarshalJSON(data []byte) error { return unmarshal(data, p) }

// MarshalJSON implements [encoding/json.Marshaler].
func (a Analytics) MarshalJSON() ([]byte, error) { return marshalRecord(a) }

// UnmarshalJSON implements [encoding/json.Unmarshaler].
func (a *Analytics) UnmarshalJSON(data []byte) error { return unmarshal(data, a) }

// MarshalJSON implements [encoding/json.Marshaler].
func (w Workflow) MarshalJSON() ([]byte, error) { return marshalRecord(w) }

// UnmarshalJSON implements [encoding/json.Unmarshaler].
func (w *Workflow) UnmarshalJSON(data []byte) error { return unmarshal(data, w) }

// MarshalJSON implements [encoding/json.Marshaler].
func (e Entry) MarshalJSON() ([]byte, error) { return marshalRecord(e) }

// UnmarshalJSON implements [encoding/json.Unmarshaler].
func (e *Entry) UnmarshalJSON(data []byte) error { return unmarshal(data, e) }

// MarshalJSON implements [encoding/json.Marshaler].
func (m Meta) MarshalJSON() ([]byte, error) { return marshalRecord(m) }

// UnmarshalJSON implements [encoding/json.Unmarshaler].
func (m *Meta) UnmarshalJSON(data []byte) error { return unmarshal(data, m) }

// MarshalJSON implements [encoding/json.Marshaler].
func (f Field) MarshalJSON() ([]byte, error) { return marshalRecord(f) }

// UnmarshalJSON implements [encoding/json.Unmarshaler].
func (f *Field) UnmarshalJSON(data []byte) error { return unmarshal(data, f) }

// MarshalJSON implements [encoding/json.Marshaler].
func (e Event) MarshalJSON() ([]byte, error) { return marshalRecord(e) }

// UnmarshalJSON implements [encoding/json.Unmarshaler].
func (e *Event) UnmarshalJSON(data []byte) error { return unmarshal(data, e) }

// MarshalJSON implements [encoding/json.Marshaler].
func (s Stage) MarshalJSON() ([]byte, error) { return marshalRecord(s) }

// UnmarshalJSON implements [encoding/json.Unmarshaler].
func (s *Stage) UnmarshalJSON(data []byte) error { return unmarshal(data, s) }

// MarshalJSON implements [encoding/json.Marshaler].
func (i Item) MarshalJSON() ([]byte, error) { return marshalRecord(i) }

// UnmarshalJSON implements [encoding/json.Unmarshaler].
func (i *Item) UnmarshalJSON(data []byte) error { return unmarshal(data, i) }

// MarshalJSON implements [encoding/json.Marshaler].
func (p Point) MarshalJSON() ([]byte, error) { return marshalRecord(p) }

// UnmarshalJSON implements [encoding/json.Unmarshaler].
func (p *Point) UnmarshalJSON(data []byte) error { return unmarshal(data, p) }

// MarshalJSON implements [encoding/json.Marshaler].
func (n Node) MarshalJSON() ([]byte, error) { return marshalRecord(n) }

// UnmarshalJSON implements [encoding/json.Unmarshaler].
func (n *Node) UnmarshalJSON(data []byte) error { return unmarshal(data, n) }
