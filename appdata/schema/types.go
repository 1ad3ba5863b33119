package schema

// Dashboard is the "dashboard" app type: headline figures and recent activity.
type Dashboard struct {
	Title     string  `json:"title,omitempty"`
	TimeFrame string  `json:"timeFrame,omitempty"`
	Metrics   Object  `json:"metrics"` // each a number, a string or a small object
	Recent    []Entry `json:"recent,omitempty"`
	Extra     Object  `json:"-"` // every other member
}

// DataGrid is the "data-grid" app type: a table. [Rows] makes Data from a
// slice of your own structs.
type DataGrid struct {
	Title string   `json:"title,omitempty"`
	Data  []Object `json:"data"` // the order of a row's members is the column order
	Meta  Meta     `json:"meta"`
	Extra Object   `json:"-"` // every other member
}

// Meta says which part of a longer list a [DataGrid] holds.
type Meta struct {
	Total    *int   `json:"total,omitempty"` // rows on all pages; nil when unknown
	Page     int    `json:"page,omitempty"`  // from 1
	PageSize int    `json:"pageSize,omitempty"`
	Extra    Object `json:"-"` // every other member
}

// DetailCard is the "detail-card" app type: one record. It needs a Name or a
// Title.
type DetailCard struct {
	Name         string `json:"name,omitempty"`
	Title        string `json:"title,omitempty"`
	Status       any    `json:"status,omitempty"`
	Created      any    `json:"created,omitempty"`
	LastActivity any    `json:"lastActivity,omitempty"`
	Extra        Object `json:"-"` // the rest of the record, written at the top level
}

// Form is the "form" app type: fields for the user to fill in.
type Form struct {
	Title       string  `json:"title,omitempty"`
	Description string  `json:"description,omitempty"`
	Fields      []Field `json:"fields"`
	Extra       Object  `json:"-"` // every other member
}

// Field is one input of a [Form].
type Field struct {
	Name        string `json:"name,omitempty"`
	Label       string `json:"label,omitempty"`
	Type        string `json:"type,omitempty"` // text, textarea, email, number, date, select, checkbox
	Required    bool   `json:"required"`
	Options     []any  `json:"options,omitempty"` // strings, or objects of label and value
	Placeholder string `json:"placeholder,omitempty"`
	Value       any    `json:"value,omitempty"`
	Extra       Object `json:"-"` // every other member
}

// Calendar is the "calendar" app type: events with a start and an end.
type Calendar struct {
	Title  string  `json:"title,omitempty"`
	Events []Event `json:"events"`
	Extra  Object  `json:"-"` // every other member
}

// Event is one appointment of a [Calendar].
type Event struct {
	Title  string `json:"title,omitempty"`
	Start  string `json:"start,omitempty"` // ISO 8601; a bare date means all day
	End    string `json:"end,omitempty"`   // ISO 8601
	Status string `json:"status,omitempty"`
	Extra  Object `json:"-"` // every other member
}

// Timeline is the "timeline" app type: a history.
type Timeline struct {
	Title  string  `json:"title,omitempty"`
	Events []Entry `json:"events"` // newest first
	Extra  Object  `json:"-"`      // every other member
}

// Entry is something that happened, in a [Timeline] or on a [Dashboard].
type Entry struct {
	Title       string `json:"title,omitempty"`
	Description string `json:"description,omitempty"`
	Date        string `json:"date,omitempty"` // ISO 8601
	Type        string `json:"type,omitempty"`
	Extra       Object `json:"-"` // every other member
}

// Pipeline is the "pipeline" app type: a board of stages.
type Pipeline struct {
	Title  string  `json:"title,omitempty"`
	Stages []Stage `json:"stages"`
	Extra  Object  `json:"-"` // every other member
}

// Stage is one column of a [Pipeline].
type Stage struct {
	Name  string `json:"name,omitempty"`
	Items []Item `json:"items"`
	Extra Object `json:"-"` // every other member
}

// Item is one card in a [Stage].
type Item struct {
	Name  string `json:"name,omitempty"`
	Value any    `json:"value,omitempty"` // usually a number, or a string such as "$5k"
	Extra Object `json:"-"`               // every other member
}

// Analytics is the "analytics" app type: figures and one chart.
type Analytics struct {
	Title     string  `json:"title,omitempty"`
	TimeFrame string  `json:"timeFrame,omitempty"`
	Metrics   Object  `json:"metrics"` // each a number, a string or a small object
	ChartData []Point `json:"chartData"`
	Extra     Object  `json:"-"` // every other member
}

// Point is one value in the chart of an [Analytics].
type Point struct {
	Label any    `json:"label"` // a string, or a number such as a year
	Value any    `json:"value"` // a number of any Go type; read as a json.Number
	Extra Object `json:"-"`     // every other member
}

// Workflow is the "workflow" app type: a graph of steps.
type Workflow struct {
	Name  string `json:"name"`
	Nodes []Node `json:"nodes"`
	// Connections is a list of objects with "from" and "to", or an object keyed
	// by source node.
	Connections any    `json:"connections,omitempty"`
	Extra       Object `json:"-"` // every other member
}

// Node is one step of a [Workflow].
type Node struct {
	ID    any    `json:"id,omitempty"` // a string or a number
	Name  string `json:"name,omitempty"`
	Type  string `json:"type,omitempty"`
	Extra Object `json:"-"` // every other member
}
