package text_test

import (
	"testing"

	"github.com/rondo-saga/rondo/internal/text"
)

func TestClip(t *testing.T) {
	for in, want := range map[string]string{
		"𠮷田さ":        "𠮷田さ",
		"𠮷田さん":       "𠮷田…",
		"a𠮷𠮷𠮷":       "a𠮷…",
		"a\x00b\xff": "a\uFFFDb\uFFFD",
	} {
		if got := text.Clip(in, 10); got != want {
			t.Errorf("Clip(%q) = %q, want %q", in, got, want)
		}
	}
}
