//go:build desktop

package sound

/*
#cgo pkg-config: alsa
#include <alsa/asoundlib.h>

static void ignore(const char *file, int line, const char *function, int err, const char *format, ...) {}
static void hush(void) { snd_lib_error_set_handler(ignore); }
*/
import "C"

// ALSA prints a screenful on standard error when there is no sound card.
func init() { C.hush() }
