//go:build linux

package main

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
)

// A figure is one run's value for a row.
type figure struct {
	row   string
	value float64
}

type cell struct{ row, subject string }

// A table gathers the runs' figures.
type table struct {
	rows   []string
	values map[cell][]float64
}

// A target bounds Rondo's median in a row. If it names another row, it bounds
// the ratio to the highest median there among some subjects.
type target struct {
	atLeast, atMost float64 // one of them
	of              string
	by              []string
	added           bool // it bounds the difference, and not the ratio
}

func (t *table) add(subject string, figures []figure) {
	if t.values == nil {
		t.values = map[cell][]float64{}
	}
	next := len(t.rows) // a new row goes after the one that came before it
	for _, f := range figures {
		if at := slices.Index(t.rows, f.row); at >= 0 {
			next = at
		} else {
			t.rows = slices.Insert(t.rows, next, f.row)
		}
		next++
		t.values[cell{f.row, subject}] = append(t.values[cell{f.row, subject}], f.value)
	}
}

func (t *table) median(c cell) (_ float64, measured bool) {
	v := slices.Sorted(slices.Values(t.values[c]))
	if len(v) == 0 {
		return 0, false
	}
	return (v[(len(v)-1)/2] + v[len(v)/2]) / 2, true
}

func (t *table) markdown() string {
	if len(t.rows) == 0 {
		return ""
	}
	var columns []string
	for _, s := range subjects {
		if slices.ContainsFunc(t.rows, func(row string) bool { return t.values[cell{row, s.name}] != nil }) {
			columns = append(columns, s.name)
		}
	}
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 1, ' ', 0)
	line := func(cells ...string) { fmt.Fprintf(w, "| %s\t|\n", strings.Join(cells, "\t| ")) }
	line(slices.Concat([]string{"Median (range)"}, columns, []string{"Rondo's target"})...)
	line(slices.Repeat([]string{"---"}, len(columns)+2)...)
	for _, row := range t.rows {
		cells := []string{row}
		for _, subject := range columns {
			cells = append(cells, t.summary(cell{row, subject}))
		}
		line(append(cells, t.verdict(row))...)
	}
	_ = w.Flush() // into memory
	return text.String()
}

func (t *table) summary(c cell) string {
	median, measured := t.median(c)
	if !measured {
		return ""
	}
	low, high := slices.Min(t.values[c]), slices.Max(t.values[c])
	if low == high {
		return number(median)
	}
	return fmt.Sprintf("%s (%s–%s)", number(median), number(low), number(high))
}

// verdict is empty unless all that the row's target needs was measured.
func (t *table) verdict(row string) string {
	goal, set := targets[row]
	got, measured := t.median(cell{row, rondo})
	if !set || !measured {
		return ""
	}
	var base float64
	var rival, ratio string
	for _, subject := range goal.by {
		median, measured := t.median(cell{goal.of, subject})
		if !measured {
			return ""
		}
		if median > base {
			base, rival = median, " "+subject
		}
	}
	if goal.added {
		got -= base
		ratio = fmt.Sprintf("%.1f more, ", got)
	} else if goal.of != "" {
		if got /= base; goal.of != row {
			rival = ""
		}
		ratio = fmt.Sprintf("%.2f×%s, ", got, rival)
	}
	wanted, met := fmt.Sprint("at least ", goal.atLeast), got >= goal.atLeast
	if goal.atMost > 0 {
		wanted, met = fmt.Sprint("at most ", goal.atMost), got <= goal.atMost
	}
	if met {
		return ratio + wanted + ": met"
	}
	return ratio + wanted + ": MISSED"
}

// number keeps about three digits.
func number(v float64) string {
	switch {
	case v >= 100 || v == 0:
		return fmt.Sprintf("%.0f", v)
	case v >= 10:
		return fmt.Sprintf("%.1f", v)
	case v >= 1:
		return fmt.Sprintf("%.2f", v)
	}
	return fmt.Sprintf("%.3f", v)
}
