// Package timerslack lets the timers of "gpud serve" be half a millisecond late. Go's monitor thread
// wakes every 70 µs while anything runs, which would be a fifth of the daemon's CPU time.
package timerslack

/*
#include <string.h>
#include <sys/prctl.h>

// A thread inherits its slack, and the runtime starts that one before any Go code runs.
__attribute__((constructor)) static void loosen_timers(int argc, char **argv) {
	if (argc > 1 && strcmp(argv[1], "serve") == 0) prctl(PR_SET_TIMERSLACK, 500000UL);
}
*/
import "C"
