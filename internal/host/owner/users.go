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
	lookups lookups

	mutex sync.Mutex
	known map[uint32]userName
}

type userName struct {
	name  string
	asked time.Time
}

var users userNames

// name returns the number while the name is not known.
func (u *userNames) name(uid uint32) string {
	number := strconv.FormatUint(uint64(uid), 10)
	if known := u.recall(uid); time.Since(known.asked) > askAgainAfter {
		u.lookups.run(func() { u.remember(uid, cmp.Or(lookUpUser(number), known.name)) })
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

// lookUpUser goes by the host's list where there is a host root, since a container's own users are other people.
func lookUpUser(number string) string {
	if host.Path() == "/" {
		if u, err := user.LookupId(number); err == nil {
			return u.Username
		}
		return ""
	}
	passwd, _ := os.ReadFile(host.Path("etc/passwd"))
	for line := range strings.Lines(string(passwd)) {
		if fields := strings.Split(line, ":"); len(fields) > 2 && fields[2] == number {
			return fields[0]
		}
	}
	return ""
}
