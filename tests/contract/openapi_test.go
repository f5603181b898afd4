package contract

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"
)

// openAPI is as much of the carrier's document as a request and its answer are held to.
type openAPI struct {
	Paths      map[string]map[string]route
	Components struct {
		Parameters map[string]routeParameter
		Responses  map[string]body
	}
	compiler *jsonschema.Compiler
	routes   *http.ServeMux
}

type route struct {
	Parameters  []routeParameter
	RequestBody body `yaml:"requestBody"`
	Responses   map[string]body
}

type routeParameter struct {
	Ref      string `yaml:"$ref"`
	Name, In string
	Required bool
}

type body struct {
	Ref     string `yaml:"$ref"`
	Content map[string]struct {
		Schema struct {
			Ref string `yaml:"$ref"`
		}
	}
}

const carrierURL = "urn:rondo:carrier"

func readOpenAPI(t *testing.T) *openAPI {
	t.Helper()
	// The document leaves room for new fields, but Rondo may send none that it lacks.
	text := read(t, root+"/api/carrier.openapi.yaml")
	for _, name := range []string{"Parcel", "Address", "Item"} {
		text = strings.Replace(text, "\n    "+name+":\n", "\n    "+name+":\n      additionalProperties: false\n", 1)
	}
	api := &openAPI{compiler: jsonschema.NewCompiler(), routes: http.NewServeMux()}
	var whole any
	must(t, errors.Join(yaml.Unmarshal([]byte(text), api), yaml.Unmarshal([]byte(text), &whole)))
	api.compiler.AssertFormat()
	must(t, api.compiler.AddResource(carrierURL, whole))
	for path, methods := range api.Paths {
		for method := range methods {
			api.routes.Handle(strings.ToUpper(method)+" "+path, http.NotFoundHandler())
		}
	}
	return api
}

// An exchange is a request to the carrier, and its answer.
type exchange struct {
	request      *http.Request
	sent, answer string
	status       int
	header       http.Header
}

// features lists each answer and query parameter of the document, as check names them.
func (api *openAPI) features() (all []string) {
	for path, methods := range api.Paths {
		for method, r := range methods {
			pattern := strings.ToUpper(method) + " " + path
			for status := range r.Responses {
				if status != "default" {
					all = append(all, pattern+" "+status)
				}
			}
			for _, p := range r.Parameters {
				if p.In == "query" {
					all = append(all, pattern+" ?"+p.Name)
				}
			}
		}
	}
	return all
}

// check returns the features that x uses, and how it departs from the document.
func (api *openAPI) check(x exchange) (used []string, _ error) {
	_, pattern := api.routes.Handler(x.request)
	method, path, _ := strings.Cut(strings.ToLower(pattern), " ")
	r, ok := api.Paths[path][method]
	if !ok {
		return nil, errors.New("no such route")
	}
	var errs []error
	if !strings.HasPrefix(x.request.Header.Get("Authorization"), "Bearer ") {
		errs = append(errs, errors.New("no bearer key"))
	}
	query := x.request.URL.Query()
	for i, p := range r.Parameters {
		if p.Ref != "" && api.Components.Parameters[last(p.Ref)].In == "path" {
			continue // the route has matched
		}
		values := x.request.Header.Values(p.Name)
		if p.In == "query" {
			if values = query[p.Name]; values != nil {
				used = append(used, pattern+" ?"+p.Name)
			}
			query.Del(p.Name)
		}
		if p.Required && values == nil {
			errs = append(errs, fmt.Errorf("no %s", p.Name))
		}
		for _, value := range values {
			at := fmt.Sprintf("#/paths/%s/%s/parameters/%d/schema", strings.ReplaceAll(path, "/", "~1"), method, i)
			errs = append(errs, api.validate(at, strconv.Quote(value)))
		}
	}
	if len(query) > 0 {
		errs = append(errs, fmt.Errorf("unknown parameters %v", query))
	}
	if x.sent != "" || r.RequestBody.Content != nil {
		errs = append(errs, api.checkBody(r.RequestBody, x.request.Header, x.sent))
	}

	answer, listed := r.Responses[strconv.Itoa(x.status)]
	if answer.Ref != "" {
		answer = api.Components.Responses[last(answer.Ref)]
	}
	if answer.Content != nil {
		errs = append(errs, api.checkBody(answer, x.header, x.answer))
	} else if !listed && x.status != http.StatusInternalServerError {
		errs = append(errs, fmt.Errorf("status %d is neither listed nor a fault that the test has asked for", x.status))
	}
	return append(used, fmt.Sprint(pattern, " ", x.status)), errors.Join(errs...)
}

func (api *openAPI) checkBody(b body, header http.Header, document string) error {
	content, ok := b.Content[header.Get("Content-Type")]
	if !ok {
		return fmt.Errorf("a body of type %s is not listed", cmp.Or(header.Get("Content-Type"), "none"))
	}
	return api.validate(content.Schema.Ref, document)
}

func (api *openAPI) validate(at, document string) error {
	s, err := api.compiler.Compile(carrierURL + at)
	if err != nil {
		return err
	}
	return validate(s, document)
}

func last(reference string) string { return reference[strings.LastIndexByte(reference, '/')+1:] }
