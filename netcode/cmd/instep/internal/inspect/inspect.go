// Package inspect prints Instep's files without the game's code.
package inspect

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
)

// A File is a replay, a saved match, or a value from wire.Save.
type File interface {
	// WriteJSON writes everything that the file's version describes.
	WriteJSON(io.Writer) error
	summarize(*summary)
}

// formats are told apart by how they begin. The signatures leave out their line ends,
// so that a file that a transfer has altered is still known for what it was.
var formats = []struct {
	signature string
	read      func([]byte) (File, error)
}{
	{"Instep match", readMatch},
	{"Instep", readReplay},
	{"WIRE", readValue},
}

// longestSignature is as much as is read of a foreign file, which may be huge.
const longestSignature = len("Instep match")

// Open reads a file. Its errors name the file, and say what is wrong with it.
func Open(path string) (File, error) {
	file, err := open(path)
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return file, nil
}

func open(path string) (File, error) {
	in, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	var data bytes.Buffer
	if _, err := data.ReadFrom(io.LimitReader(in, int64(longestSignature))); err != nil {
		return nil, err
	}
	if data.Len() == 0 {
		return nil, errors.New("the file is empty")
	}
	for _, format := range formats {
		if bytes.HasPrefix(data.Bytes(), []byte(format.signature)) {
			if _, err := data.ReadFrom(in); err != nil {
				return nil, err
			}
			return format.read(data.Bytes())
		}
	}
	return nil, errors.New("this is not a replay, a saved match or a file from wire.Save")
}

func newEncoder(out io.Writer) *json.Encoder {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	return encoder
}
