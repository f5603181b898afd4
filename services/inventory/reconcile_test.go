package inventory

import "testing"

func TestCompare(t *testing.T) {
	for _, c := range []struct {
		reserved, held int64
		gap            string
	}{{0, 0, ""}, {3, 3, ""}, {2, 0, "2"}, {7, 5, "2"}, {0, 1, "-1"}} {
		if got := compare("tea", c.reserved, c.held); got.Instance != c.gap || (got.Kind == "") != (c.gap == "") {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}
