package status

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/health"
	"github.com/gpud/gpud/internal/host/awake"
	"github.com/gpud/gpud/internal/host/owner"
	"github.com/gpud/gpud/internal/status/history"
	"github.com/gpud/gpud/internal/status/local"
)

const noteLimit = 1000

// CheckAck refuses a request that chooses nothing, or says too much.
func CheckAck(request api.AckRequest) error {
	if request.All == (len(request.GPUs)+len(request.Components)+len(request.Codes) > 0) {
		return errcode.Usagef("say what to acknowledge: give gpus, components or codes, or else all.")
	}
	if len(request.Note) > noteLimit {
		return errcode.Usagef("the note has %d bytes. Keep it to %d.", len(request.Note), noteLimit)
	}
	return nil
}

// UserName is a user's name in the history, or else their number.
func UserName(uid uint32) string {
	name := owner.UserName(uid)
	if name == strconv.FormatUint(uint64(uid), 10) {
		return "user " + name
	}
	return name
}

func ownName() string {
	return UserName(uint32(os.Geteuid()))
}

// Ack clears findings: through the daemon or, if that is absent, stuck or starting, in the state directory.
func (s Source) Ack(ctx context.Context, daemon Client, request api.AckRequest) (api.Acknowledgement, error) {
	if err := CheckAck(request); err != nil {
		return api.Acknowledgement{}, err
	}
	// The operator has seen nothing that comes during the wait for a stuck daemon.
	seen := s.readHost()
	asking, cancel := awake.WithTimeout(ctx, RecordLimit)
	defer cancel()
	answer, err := daemon.Ack(asking, request)
	origin := OriginAfter(err)
	if origin == FromDaemon && errcode.Of(err) != api.ReasonStarting || ctx.Err() != nil {
		return answer, err
	}
	if s.SettingsErr != nil {
		return answer, s.SettingsErr
	}
	if origin == LocalDaemonStuck {
		s.warn("using the state directory without the daemon: " + err.Error())
	}
	return acknowledge(s.fullCheck(ctx), request, seen)
}

func acknowledge(c local.Check, request api.AckRequest, seen local.Host) (api.Acknowledgement, error) {
	if c.Host.StoredErr != nil {
		return api.Acknowledgement{}, unreadable(c.Host.StoredErr)
	}
	first := c.Evaluate()
	ack, err := health.NewAck(request, c.Health(first), first.Findings, ownName())
	if err != nil {
		return api.Acknowledgement{}, err
	}
	earlier := c
	earlier.Host = seen
	ack = ack.UpTo(earlier.Evaluate().Findings)

	var answer api.Acknowledgement
	err = history.Update(c.Settings.StateDir.Path, func(stored history.Summary) (history.Summary, []api.Event) {
		c.Host.StartFrom(stored)
		e := c.Evaluate()
		now := time.Now().UTC()
		e.Findings = ack.Apply(e.Findings, now)
		c.ApplySnapshot(&e.Summary)
		answer = ack.Answer(c.Ours(e.Findings), now)
		return e.Summary, slices.Concat(e.Events, history.FindingEvents(stored.Findings, e.Findings, now))
	})
	if err != nil {
		return api.Acknowledgement{}, &api.Problem{Code: reasonOf(err), Message: "no daemon answers, and nothing was cleared: " + explainUnwritable(err)}
	}
	return answer, nil
}

func reasonOf(err error) api.Reason {
	if errors.Is(err, fs.ErrPermission) {
		return api.ReasonDenied
	}
	return api.ReasonFailed
}

func explainUnwritable(err error) string {
	if errcode.Of(err) == api.ReasonUsage {
		return err.Error()
	}
	if errors.Is(err, fs.ErrPermission) {
		return fmt.Sprintf("%v. Run it as root, or name a directory of your own in GPUD_STATE_DIR.", err)
	}
	return fmt.Sprintf("%v. Check the state directory and its disk.", err)
}

func unreadable(err error) *api.Problem {
	advice := "Check that file."
	if errors.Is(err, fs.ErrPermission) {
		advice = "Run it as root."
	}
	return &api.Problem{Code: reasonOf(err), Message: fmt.Sprintf("no daemon answers, and the history cannot be read: %v. %s", err, advice)}
}
