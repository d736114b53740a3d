package flight

import (
	"os"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/host/owner"
)

// appendEntry writes an entry whole and, if not everyone may see all of it, once more as they may.
func (w *writer) appendEntry(e entry) error {
	view := owner.PublicView()
	if err := w.setPublic(publicKind(view)); err != nil {
		return err
	}
	if len(e.Processes) == 0 && len(e.Events) == 0 {
		return nil
	}
	if err := w.append(owners, e.Time, e); err != nil || w.public == owners {
		return err
	}
	shown := entry{Format: e.Format, Time: e.Time, BootID: e.BootID}
	for _, p := range e.Processes {
		p.Process = view.Processes([]api.Process{p.Process})[0]
		shown.Processes = append(shown.Processes, p)
	}
	for _, event := range e.Events {
		shown.Events = append(shown.Events, view.Event(event))
	}
	return w.append(w.public, e.Time, shown)
}

func publicKind(view owner.View) kind {
	switch {
	case view.HidesNothing():
		return owners
	case view.Shows(api.Owner{}):
		return users
	}
	return pids
}

// setPublic has the older files follow the host too, so that hiding processes hides those of the past week.
func (w *writer) setPublic(public kind) error {
	if public == w.public {
		return nil
	}
	w.public = public
	files, _ := listFiles(w.dir) // a folder that cannot be read fails the write
	for _, f := range files {
		if !f.kind.holdsEntries() {
			continue
		}
		if err := os.Chmod(f.path(), w.modeOf(f.kind)); err != nil {
			w.public = ""
			return err
		}
	}
	return nil
}

func (w *writer) modeOf(k kind) os.FileMode {
	if k == owners && w.public != owners || k == users && w.public == pids {
		return 0o600
	}
	return 0o644
}
