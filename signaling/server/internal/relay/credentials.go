package relay

import (
	"crypto/hmac"
	"crypto/sha1"
	"encoding/base64"
	"strconv"
	"strings"
	"time"

	"github.com/pion/stun/v4"
	"github.com/pion/turn/v5"
)

// refreshGrace is how long after they expire credentials still keep up an
// allocation. WebRTC cannot change those of a link that is in use, and pion's
// own check would end it.
const refreshGrace = 24 * time.Hour

// Credentials returns a user name and password in the "TURN REST API" form,
// which this server and coturn both take.
func Credentials(secret, userID string, lifetime time.Duration) (username, credential string) {
	username = strconv.FormatInt(time.Now().Add(lifetime).Unix(), 10) + ":" + userID
	return username, password(secret, username)
}

func password(secret, username string) string {
	mac := hmac.New(sha1.New, []byte(secret))
	mac.Write([]byte(username))
	return base64.StdEncoding.EncodeToString(mac.Sum(nil))
}

func (s *Server) authenticate(request *turn.RequestAttributes) (userID string, key []byte, ok bool) {
	seconds, userID, _ := strings.Cut(request.Username, ":")
	unix, err := strconv.ParseInt(seconds, 10, 64)
	expires := time.Unix(unix, 0)
	if request.Method != stun.MethodAllocate {
		expires = expires.Add(refreshGrace)
	}
	if err != nil || time.Now().After(expires) || s.config.STUNOnly {
		return "", nil, false
	}
	return userID, turn.GenerateAuthKey(request.Username, request.Realm, password(s.secret, request.Username)), true
}
