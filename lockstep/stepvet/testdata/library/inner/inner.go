package inner

import "time"

func Stamp() int64 { return time.Now().Unix() }
