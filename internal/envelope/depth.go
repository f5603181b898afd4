package envelope

import (
	"bytes"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"
)

// MaxDepth bounds how deep the objects and arrays in an event's data are nested.
// [Digest] sorts the fields at each level, so its work is depth times size.
const MaxDepth = 128

// ErrTooDeep is the fault of a value for which [TooDeep] holds.
var ErrTooDeep = fmt.Errorf("is nested more than %d levels deep", MaxDepth)

// TooDeep reports whether value passes [MaxDepth] before it ends or breaks off.
func TooDeep(value jsontext.Value) bool {
	if bytes.Count(value, []byte("{"))+bytes.Count(value, []byte("[")) <= MaxDepth {
		return false // nearly every message, without parsing it
	}
	dec := jsontext.NewDecoder(bytes.NewBuffer(value), allowBrokenText, namesChecked)
	for dec.StackDepth() <= MaxDepth {
		if _, err := dec.ReadToken(); err != nil {
			return false
		}
	}
	return true
}
