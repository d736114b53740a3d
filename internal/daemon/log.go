package daemon

import (
	"os"
	"slices"
	"time"

	"github.com/coreos/go-systemd/v22/journal"
	"go.uber.org/zap"
	"go.uber.org/zap/buffer"
	"go.uber.org/zap/zapcore"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/format"
	"github.com/gpud/gpud/internal/render"
	"github.com/gpud/gpud/internal/sensor"
)

// repeatsPerMinute is how often one message is logged: enough for each GPU of a large node.
const repeatsPerMinute = 20

// newLogger writes columns to a terminal, and a line of JSON to anything else.
func newLogger(out *os.File, level zap.AtomicLevel) *zap.Logger {
	format := zapcore.EncoderConfig{
		TimeKey: "time", LevelKey: "level", MessageKey: "message",
		EncodeTime: zapcore.RFC3339TimeEncoder, EncodeLevel: zapcore.LowercaseLevelEncoder, EncodeDuration: zapcore.StringDurationEncoder,
	}
	encoder := zapcore.NewJSONEncoder(format)
	if toJournal, _ := journal.StderrIsJournalStream(); toJournal {
		format.TimeKey = "" // the journal has its own
		encoder = journalEncoder{zapcore.NewJSONEncoder(format)}
	} else if render.IsTerminal(out) {
		format.EncodeTime = zapcore.TimeEncoderOfLayout(time.TimeOnly)
		format.ConsoleSeparator = "  "
		encoder = zapcore.NewConsoleEncoder(format)
	}
	return zap.New(zapcore.NewSamplerWithOptions(zapcore.NewCore(encoder, zapcore.AddSync(newLogQueue(out)), level), time.Minute, repeatsPerMinute, 0))
}

// A journalEncoder starts each line with the prefix that the journal takes off as its priority.
type journalEncoder struct{ zapcore.Encoder }

var priorities = map[zapcore.Level]string{zap.DebugLevel: "<7>", zap.InfoLevel: "<6>", zap.WarnLevel: "<4>", zap.ErrorLevel: "<3>"}

func (e journalEncoder) Clone() zapcore.Encoder {
	return journalEncoder{e.Encoder.Clone()}
}

func (e journalEncoder) EncodeEntry(entry zapcore.Entry, fields []zapcore.Field) (*buffer.Buffer, error) {
	line, err := e.Encoder.EncodeEntry(entry, fields)
	if err == nil {
		text := line.String()
		line.Reset()
		line.AppendString(priorities[entry.Level] + text)
	}
	return line, err
}

// logChanges says what is new in the readings. A trouble that lasts is logged once.
func (d *daemon) logChanges(before, now sensor.Readings) {
	switch was, is := errcode.Of(before.Problem), errcode.Of(now.Problem); {
	case is == api.ReasonPaused:
		d.log.Info("paused", problemFields(now.Problem)...)
	case is == api.ReasonStarting:
		d.log.Debug("starting the sensors")
	case is != "" && is != was:
		d.log.Warn("cannot read the GPUs", problemFields(now.Problem)...)
	case is == "" && (was != "" || !slices.EqualFunc(before.GPUs, now.GPUs, func(a, b api.GPU) bool { return a.UUID == b.UUID })):
		d.log.Info("watching", zap.Int("gpus", len(now.GPUs)))
	}
	if now.Problem != nil || now.Revision == before.Revision {
		return
	}
	for _, note := range now.Notes {
		if !slices.Contains(before.Notes, note) {
			d.log.Warn("note", zap.String("detail", format.Printable(note)))
		}
	}
	for _, g := range now.GPUs {
		var was api.Reason
		if i := slices.IndexFunc(before.GPUs, func(b api.GPU) bool { return b.Index == g.Index }); i >= 0 && before.Problem == nil {
			was = errcode.Of(before.GPUs[i].Problem)
		}
		which := []zap.Field{zap.Int("gpu", g.Index), zap.String("uuid", string(g.UUID))}
		switch {
		case g.ParentUUID != "", errcode.Of(g.Problem) == was:
		case g.Problem == nil:
			d.log.Info("a GPU answers again", which...)
		default:
			d.log.Error("cannot read a GPU", append(which, problemFields(g.Problem)...)...)
		}
	}
}

func problemFields(p *api.Problem) []zap.Field {
	return []zap.Field{zap.String("code", string(p.Code)), zap.String("detail", format.Printable(p.Message))}
}
