package contract

import (
	"fmt"
	"go/ast"
	"go/types"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
)

// AsyncAPI 3 builds on this draft, so one schema serves both.
const draft7 = "http://json-schema.org/draft-07/schema#"

type schema struct {
	Dialect     string `json:"$schema,omitzero"`
	Ref         string `json:"$ref,omitzero"`
	Title       string `json:"title,omitzero"`
	Description string `json:"description,omitzero"`
	Type        kinds  `json:"type,omitzero"`
	limits
	Required             []string   `json:"required,omitempty"`
	Properties           properties `json:"properties,omitempty"`
	Items                *schema    `json:"items,omitzero"`
	PropertyNames        *schema    `json:"propertyNames,omitzero"`
	AdditionalProperties *schema    `json:"additionalProperties,omitzero"`
	AllOf                []*schema  `json:"allOf,omitzero"`

	position int // among the fields of its struct
}

type properties map[string]*schema

// MarshalJSON keeps the order of the struct, to which its comments refer.
func (p properties) MarshalJSON() ([]byte, error) {
	names := slices.Sorted(maps.Keys(p))
	slices.SortStableFunc(names, func(a, b string) int { return p[a].position - p[b].position })
	members := make([]string, len(names))
	for i, name := range names {
		value, err := json.Marshal(p[name])
		if err != nil {
			return nil, err
		}
		members[i] = fmt.Sprintf("%q:%s", name, value)
	}
	return []byte("{" + strings.Join(members, ",") + "}"), nil
}

// limits are the keywords about a value itself, and not about its parts.
type limits struct {
	Enum      []string `json:"enum,omitzero"`
	Format    string   `json:"format,omitzero"`
	Encoding  string   `json:"contentEncoding,omitzero"`
	Pattern   string   `json:"pattern,omitzero"`
	MinLength *int64   `json:"minLength,omitzero"`
	MaxLength *int64   `json:"maxLength,omitzero"`
	Minimum   *int64   `json:"minimum,omitzero"`
	Maximum   *int64   `json:"maximum,omitzero"`
	MinItems  *int64   `json:"minItems,omitzero"`
	MaxItems  *int64   `json:"maxItems,omitzero"`
	Not       *schema  `json:"not,omitzero"`
}

type kinds []string

func (k kinds) MarshalJSON() ([]byte, error) {
	if len(k) == 1 {
		return json.Marshal(k[0])
	}
	return json.Marshal([]string(k))
}

func (k *kinds) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		data = []byte("[" + string(data) + "]")
	}
	return json.Unmarshal(data, (*[]string)(k))
}

// A direction says who writes a message.
type direction string

const (
	in  direction = "in"  // Rondo reads it
	out direction = "out" // Rondo writes it
)

// object describes a struct. An input's limits come from [rules]. What Rondo
// writes has none, so that raising a limit breaks no reader.
func (s *source) object(name string, d direction) *schema {
	fields := s.fields(name)
	o := &schema{Title: name, Description: prose(s.types[name].Doc.Text(), fields), Type: kinds{"object"}, Properties: properties{}}
	for i, f := range fields {
		value, needed := s.value(f.kind, d), !f.omitted
		value.position = i
		if d == in {
			r, ok := rules[f.owner+"."+f.name]
			if !ok {
				s.t.Fatalf("rules_test.go does not say how %s.%s is read", f.owner, f.name)
			}
			needed = r.apply(value)
		}
		if f.name == "reason" {
			value.Description = "An open list: expect values that you do not know."
		}
		value.Description = sentences(prose(f.comment, fields), value.Description)
		if o.Properties[f.name] = value; needed {
			o.Required = append(o.Required, f.name)
		}
	}
	return o
}

func (s *source) value(kind ast.Expr, d direction) *schema {
	name := types.ExprString(kind)
	switch name {
	case "string":
		return &schema{Type: kinds{"string"}}
	case "int", "int64", "*int64":
		return &schema{Type: kinds{"integer"}}
	case "bool":
		return &schema{Type: kinds{"boolean"}}
	case "time.Time":
		return &schema{Type: kinds{"string"}, limits: limits{Format: "date-time"}}
	case "[]byte":
		return &schema{Type: kinds{"string"}, limits: limits{Encoding: "base64"}}
	}
	switch kind := kind.(type) {
	case *ast.ArrayType:
		return &schema{Type: kinds{"array"}, Items: s.value(kind.Elt, d)}
	case *ast.MapType:
		return &schema{Type: kinds{"object"}, AdditionalProperties: s.value(kind.Value, d)}
	}
	declared, ok := s.types[name]
	if !ok {
		s.t.Fatalf("no schema is known for the type %s", name)
	}
	if values := s.values[name]; values != nil {
		return &schema{Description: prose(declared.Doc.Text(), nil), Type: kinds{"string"}, limits: limits{Enum: values}}
	}
	return s.object(name, d)
}

func sentences(first, second string) string {
	if first == "" || second == "" {
		return first + second
	}
	return strings.TrimSuffix(first, ".") + ". " + second
}
