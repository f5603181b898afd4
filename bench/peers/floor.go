package peers

import "context"

// runFloor takes the steps one after another and records nothing else, so a
// crash strands every order in flight. It shows what the work itself costs at
// one commit a step.
func runFloor(ctx context.Context, w *worker) error {
	return serve(func(o order) error {
		for _, s := range steps {
			if err := w.do(ctx, s, &o); err != nil {
				return err
			}
			announce(s, &o)
		}
		return nil
	})
}
