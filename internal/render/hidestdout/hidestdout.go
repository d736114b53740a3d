// Package hidestdout keeps Lip Gloss from examining the terminal at the start of every command.
//
// Lip Gloss makes a default writer as it is initialised. If standard output is a terminal, that
// reads the terminfo database and, under tmux, runs "tmux info". gpud never uses the writer.
//
// Go initialises, of the packages whose imports are ready, the one whose path sorts first. This
// one needs only os, and sorts before os/exec, which Lip Gloss needs. It must import nothing else.
package hidestdout

import "os"

var stdout = os.Stdout

func init() {
	os.Stdout = nil
}

// Restore puts standard output back. The importer calls it from its own init.
func Restore() {
	os.Stdout = stdout
}
