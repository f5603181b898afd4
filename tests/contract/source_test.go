package contract

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// source is the events package as it is written. Reflection could neither find
// a new event nor read its comments.
type source struct {
	t       *testing.T
	types   map[string]*ast.TypeSpec
	values  map[string][]string // the constants of a named type, by its name
	events  map[string]string   // subjects, by the name of the type
	queries []string            // the constants and functions that give a query's subject
}

func readSource(t *testing.T) *source {
	t.Helper()
	s := &source{t: t, types: map[string]*ast.TypeSpec{}, values: map[string][]string{}, events: map[string]string{}}
	for _, path := range glob(t, "events/*.go") {
		if strings.HasSuffix(path, "_test.go") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments)
		must(t, err)
		for _, declaration := range file.Decls {
			switch d := declaration.(type) {
			case *ast.FuncDecl:
				s.readFunction(d)
			case *ast.GenDecl:
				s.readSpecs(d)
			}
		}
	}
	return s
}

var (
	fixedSubject   = regexp.MustCompile(`^"(rondo\.event\.\w+\.\w+)"$`)
	serviceSubject = regexp.MustCompile(`^typePrefix \+ e\.Service \+ "(\.\w+)"$`)
)

func (s *source) readFunction(f *ast.FuncDecl) {
	if f.Recv == nil && strings.HasPrefix(f.Name.Name, "Query") {
		s.queries = append(s.queries, f.Name.Name)
	}
	if f.Recv == nil || f.Name.Name != "EventType" {
		return
	}
	name, returned := types.ExprString(f.Recv.List[0].Type), ""
	if statement, ok := f.Body.List[0].(*ast.ReturnStmt); ok {
		returned = types.ExprString(statement.Results[0])
	}
	if found := fixedSubject.FindStringSubmatch(returned); found != nil {
		s.events[name] = found[1]
	} else if found := serviceSubject.FindStringSubmatch(returned); found != nil {
		s.events[name] = "rondo.event." + anyService + found[1]
	} else {
		s.t.Fatalf("%s.EventType must return what matches %s or %s", name, fixedSubject, serviceSubject)
	}
}

func (s *source) readSpecs(d *ast.GenDecl) {
	for _, spec := range d.Specs {
		switch spec := spec.(type) {
		case *ast.TypeSpec:
			if spec.Doc == nil {
				spec.Doc = d.Doc
			}
			s.types[spec.Name.Name] = spec
		case *ast.ValueSpec:
			if name := spec.Names[0].Name; strings.HasPrefix(name, "Query") {
				s.queries = append(s.queries, name)
			} else if spec.Type != nil && d.Tok == token.CONST {
				kind := types.ExprString(spec.Type)
				s.values[kind] = append(s.values[kind], s.unquote(types.ExprString(spec.Values[0])))
			}
		}
	}
}

func (s *source) unquote(literal string) string {
	text, err := strconv.Unquote(literal)
	if err != nil {
		s.t.Fatalf("%s: %v", literal, err)
	}
	return text
}

// A field is one member of a struct's JSON.
type field struct {
	owner, goName, name, comment string
	kind                         ast.Expr
	omitted                      bool // when it is empty
}

// fields includes those of embedded structs.
func (s *source) fields(name string) (all []field) {
	declared, ok := s.types[name].Type.(*ast.StructType)
	if !ok {
		return s.fields(types.ExprString(s.types[name].Type))
	}
	for _, f := range declared.Fields.List {
		switch {
		case len(f.Names) == 0 && f.Tag == nil:
			all = append(all, s.fields(types.ExprString(f.Type))...)
		case len(f.Names) != 1 || f.Tag == nil:
			s.t.Fatalf("each field of %s needs a line and a json tag of its own", name)
		default:
			jsonName, options, _ := strings.Cut(reflect.StructTag(s.unquote(f.Tag.Value)).Get("json"), ",")
			if jsonName != "-" {
				all = append(all, field{name, f.Names[0].Name, jsonName, f.Doc.Text() + f.Comment.Text(), f.Type, strings.Contains(options, "omit")})
			}
		}
	}
	return all
}

var (
	aboutGo = regexp.MustCompile(`[^.]*\[Decode\][^.]*\.`)
	docLink = regexp.MustCompile(`\[([A-Z]\w+)\]`)
	word    = regexp.MustCompile(`\w*[a-z]\w*`)
)

// prose rewords a Go comment for a reader of JSON, who knows the fields by other names.
func prose(comment string, fields []field) string {
	text := strings.Join(strings.Fields(aboutGo.ReplaceAllString(comment, "")), " ")
	return word.ReplaceAllStringFunc(docLink.ReplaceAllString(text, "$1"), func(w string) string {
		if i := slices.IndexFunc(fields, func(f field) bool { return f.goName == w && f.owner != w }); i >= 0 {
			return "`" + fields[i].name + "`"
		}
		return w
	})
}

const root = "../.."

func glob(t *testing.T, pattern string) []string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(root, pattern))
	if err != nil || len(paths) == 0 {
		t.Fatalf("nothing matches %s: %v", pattern, err)
	}
	return paths
}
