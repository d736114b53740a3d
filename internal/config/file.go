package config

import (
	"errors"
	"io/fs"
	"os"
	"sync"

	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/textfile"
)

const fileLimit = 1 << 20

// parsed holds the settings in each file, by its path. A process parses a file only once, so
// that all its parts see the same settings, and so that the file may be a pipe.
var parsed sync.Map

// fromFile returns the defaults, with the file's settings if it can be read.
func fromFile(path string) (Settings, error) {
	if s, isParsed := parsed.Load(path); isParsed {
		return s.(Settings), nil
	}
	s := defaults()
	data, err := readText(path)
	if _, isPathError := errors.AsType[*fs.PathError](err); isPathError {
		return s, errors.Join(errcode.Usagef("cannot read the settings (%v). Check the path and its permissions.", err), err)
	} else if err != nil {
		return s, errcode.Usagef("cannot read the settings in %s: %v.", path, err)
	}
	if err := s.parse(path, data); err != nil {
		return s, err
	}
	parsed.Store(path, s)
	return s, nil
}

// forget has a file parsed again. A pipe is kept: it would be empty, or hang, at a second reading.
func forget(path string) {
	if info, err := os.Stat(path); err != nil || info.Mode()&fs.ModeNamedPipe == 0 {
		parsed.Delete(path)
	}
}

func readText(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return textfile.ReadAll(file, fileLimit, "Give a settings file, in TOML")
}
