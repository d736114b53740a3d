package owner

import (
	"cmp"
	"os"
	"os/user"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/gpud/gpud/internal/host"
)

// askAgainAfter is how long a user's name, or the lack of one, is trusted.
const askAgainAfter = 10 * time.Minute

// userNames has lookups of its own, so that a directory server that hangs costs only the names.
type userNames struct {
	lookUp   func(number string) string
	patience time.Duration
	lookups  lookups

	mutex sync.Mutex
	known map[uint32]userName
}

type userName struct {
	name  string
	asked time.Time
}

var (
	users = userNames{lookUp: hostsUser, patience: patience}
	// callers get longer, since their names are written to the history.
	callers = userNames{lookUp: systemsUser, patience: 2 * time.Second}
)

// UserName names someone who runs gpud. It returns the number if there is no name, or if the directory server is slow to give it.
func UserName(uid uint32) string {
	return callers.name(uid)
}

// name returns the number while the name is not known.
func (u *userNames) name(uid uint32) string {
	number := strconv.FormatUint(uint64(uid), 10)
	if known := u.recall(uid); time.Since(known.asked) > askAgainAfter {
		u.lookups.runWithin(u.patience, func() { u.remember(uid, cmp.Or(u.lookUp(number), known.name)) })
	}
	return cmp.Or(u.recall(uid).name, number)
}

func (u *userNames) recall(uid uint32) userName {
	u.mutex.Lock()
	defer u.mutex.Unlock()
	return u.known[uid]
}

func (u *userNames) remember(uid uint32, name string) {
	u.mutex.Lock()
	defer u.mutex.Unlock()
	if u.known == nil {
		u.known = map[uint32]userName{}
	}
	u.known[uid] = userName{name, time.Now()}
}

func systemsUser(number string) string {
	if u, err := user.LookupId(number); err == nil {
		return u.Username
	}
	return ""
}

// hostsUser goes by the host's list where there is a host root, since a container's own users are other people.
func hostsUser(number string) string {
	if host.Path() == "/" {
		return systemsUser(number)
	}
	passwd, _ := os.ReadFile(host.Path("etc/passwd"))
	for line := range strings.Lines(string(passwd)) {
		if fields := strings.Split(line, ":"); len(fields) > 2 && fields[2] == number {
			return fields[0]
		}
	}
	return ""
}
