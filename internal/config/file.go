package config

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"sync"

	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/textfile"
)

const fileLimit = 1 << 20

func (s *Settings) readFile(path string) error {
	data, err := readLimited(path)
	if _, ok := errors.AsType[*fs.PathError](err); ok {
		return errors.Join(errcode.Usagef("cannot read the settings (%v). Check the path and its permissions.", err), err)
	} else if err != nil {
		return errcode.Usagef("cannot read the settings in %s: %v.", path, err)
	}
	return s.parse(path, data)
}

// piped keeps what came from a pipe, which would be empty, or hang, at a second reading.
var piped sync.Map

func readLimited(path string) ([]byte, error) {
	if data, ok := piped.Load(path); ok {
		return data.([]byte), nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	data, err := textfile.ReadAll(file, fileLimit, "Give a settings file, in TOML")
	if info, statErr := file.Stat(); cmp.Or(err, statErr) == nil && !info.Mode().IsRegular() {
		piped.Store(path, data)
	}
	return data, err
}
