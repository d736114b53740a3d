package launch

/*
#include <signal.h>
#include <string.h>

static sigset_t ignored, blocked;
static int saved;

// Go's runtime replaces the inherited dispositions before any Go code can read them.
__attribute__((constructor)) static void save_signals(int argc, char **argv) {
	if (argc < 2 || strcmp(argv[1], "run") != 0) return;
	for (int s = 1; s < NSIG; s++) {
		struct sigaction action;
		if (sigaction(s, NULL, &action) == 0 && action.sa_handler == SIG_IGN) sigaddset(&ignored, s);
	}
	saved = sigprocmask(SIG_BLOCK, NULL, &blocked) == 0;
}

static int was_ignored(int s) { return sigismember(&ignored, s) == 1; }

static void restore_signals(void) {
	for (int s = 1; s < NSIG; s++) {
		if (was_ignored(s)) signal(s, SIG_IGN);
	}
	if (saved) sigprocmask(SIG_SETMASK, &blocked, NULL);
}
*/
import "C"

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"
)

func restoreSignals() {
	C.restore_signals()
}

// Interruptibly runs f with a context that SIGINT or SIGTERM ends, unless the caller
// had that signal ignored. Once f has tidied up, the process dies of the signal, as
// the program would have: a shell stops a loop only for that.
func Interruptibly(parent context.Context, f func(context.Context)) {
	caught := make(chan os.Signal, 1)
	for _, s := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		if C.was_ignored(C.int(s)) != 0 {
			signal.Ignore(s)
		} else {
			signal.Reset(s)
			signal.Notify(caught, s)
		}
	}
	ctx, cancel := context.WithCancel(parent)
	first := make(chan os.Signal)
	go func() {
		s := <-caught
		signal.Stop(caught) // a second signal ends the process at once
		cancel()
		first <- s
	}()
	f(ctx)
	signal.Stop(caught)
	select {
	case caught <- nil:
	default:
	}
	if s := <-first; s != nil {
		_ = syscall.Kill(os.Getpid(), s.(syscall.Signal))
		time.Sleep(time.Second) // the signal may go to another thread
		os.Exit(128 + int(s.(syscall.Signal)))
	}
}
