package cli

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/alecthomas/kong"

	"github.com/rondo-saga/rondo/internal/secrets"
)

// A secretFile is a flag named <setting>-file, which names a file that holds that setting.
type secretFile string

// readSecrets fills each setting that is empty, or at its default, from its file.
func readSecrets(flags []*kong.Flag) error {
	var faults []error
	for _, file := range flags {
		path, _ := reflect.TypeAssert[secretFile](file.Target)
		if path == "" {
			continue
		}
		setting := flags[slices.IndexFunc(flags, func(f *kong.Flag) bool { return f.Name+"-file" == file.Name })]
		if value := setting.Target.String(); value != "" && value != setting.Default {
			continue
		}
		value, err := secrets.Read(string(path))
		if err != nil {
			faults = append(faults, fmt.Errorf("%s %w", settingName(file), err))
		}
		setting.Target.SetString(value)
	}
	return errors.Join(faults...)
}

// databaseSecrets go with a --database-url.
type databaseSecrets struct {
	DatabaseURLFile      secretFile `name:"database-url-file" default:"" placeholder:"FILE" help:"A file that holds --database-url."`
	DatabasePassword     string     `default:"" placeholder:"PASSWORD" help:"Replaces the password in --database-url."`
	DatabasePasswordFile secretFile `default:"" placeholder:"FILE" help:"A file that holds --database-password."`
}
