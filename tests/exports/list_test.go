package exports

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// listModule returns a line for each thing that another module can use. It reads
// only the syntax, so that it need not compile anything.
func listModule(module fs.FS) (entries []string, _ error) {
	err := fs.WalkDir(module, ".", func(name string, d fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case d.IsDir() && name != "." && outOfReach(module, name):
			return fs.SkipDir
		case path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		source, err := fs.ReadFile(module, name)
		if err != nil {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, source, parser.SkipObjectResolution)
		if err != nil || file.Name.Name == "main" {
			return err
		}
		for _, entry := range listDeclarations(file) {
			entries = append(entries, path.Dir(name)+": "+entry)
		}
		return nil
	})
	return entries, err
}

func outOfReach(module fs.FS, dir string) bool {
	_, noModule := fs.Stat(module, path.Join(dir, "go.mod"))
	base := path.Base(dir)
	return noModule == nil || base[0] == '.' || slices.Contains([]string{"internal", "testdata", "bin"}, base)
}

func listDeclarations(file *ast.File) (entries []string) {
	// The names of parameters are no part of a signature.
	for node := range ast.Preorder(file) {
		if f, ok := node.(*ast.FuncType); ok {
			f.Params, f.Results = unnamed(f.Params), unnamed(f.Results)
		}
	}
	for _, decl := range file.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			entries = append(entries, listFunc(decl)...)
		case *ast.GenDecl:
			for _, spec := range decl.Specs {
				switch spec := spec.(type) {
				case *ast.TypeSpec:
					entries = append(entries, listType(spec)...)
				case *ast.ValueSpec:
					entries = append(entries, listValues(decl.Tok, spec)...)
				}
			}
		}
	}
	return entries
}

func listFunc(f *ast.FuncDecl) []string {
	receiver := ""
	if f.Recv != nil {
		receiver = "(" + types.ExprString(f.Recv.List[0].Type) + ") "
	}
	if !f.Name.IsExported() || f.Recv != nil && !token.IsExported(strings.TrimLeft(receiver, "(*")) {
		return nil
	}
	signature := strings.TrimPrefix(types.ExprString(f.Type), "func")
	return []string{"func " + receiver + f.Name.Name + typeParameters(f.Type.TypeParams) + signature}
}

// listType gives a struct a line for each field, since it may gain more. An
// interface is one line: a new method would break those who implement it.
func listType(t *ast.TypeSpec) []string {
	if !t.Name.IsExported() {
		return nil
	}
	head := "type " + t.Name.Name + typeParameters(t.TypeParams)
	if t.Assign.IsValid() {
		head += " ="
	}
	s, isStruct := t.Type.(*ast.StructType)
	if !isStruct {
		return []string{head + " " + types.ExprString(t.Type)}
	}
	entries := []string{head + " struct"}
	for _, field := range s.Fields.List {
		what := types.ExprString(field.Type)
		if field.Tag != nil {
			what += " " + field.Tag.Value
		}
		if len(field.Names) == 0 {
			entries = append(entries, fmt.Sprintf("type %s embeds %s", t.Name, what))
		}
		for _, name := range field.Names {
			if name.IsExported() {
				entries = append(entries, fmt.Sprintf("type %s.%s %s", t.Name, name, what))
			}
		}
	}
	return entries
}

func listValues(kind token.Token, v *ast.ValueSpec) (entries []string) {
	for i, name := range v.Names {
		if !name.IsExported() {
			continue
		}
		entry := kind.String() + " " + name.Name
		if v.Type != nil {
			entry += " " + types.ExprString(v.Type)
		}
		if kind == token.CONST && i < len(v.Values) {
			entry += " = " + types.ExprString(v.Values[i])
		}
		entries = append(entries, entry)
	}
	return entries
}

func typeParameters(list *ast.FieldList) string {
	if list == nil {
		return ""
	}
	var all []string
	for _, field := range list.List {
		for _, name := range field.Names {
			all = append(all, name.Name+" "+types.ExprString(field.Type))
		}
	}
	return "[" + strings.Join(all, ", ") + "]"
}

func unnamed(list *ast.FieldList) *ast.FieldList {
	if list == nil {
		return nil
	}
	bare := &ast.FieldList{}
	for _, field := range list.List {
		for range max(len(field.Names), 1) {
			bare.List = append(bare.List, &ast.Field{Type: field.Type})
		}
	}
	return bare
}
