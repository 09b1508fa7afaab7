package main

import (
	"encoding/csv"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/instep-netcode/instep/wire"
	"github.com/instep-netcode/instep/wire/examples/chess"
)

type disc struct {
	Pos [2]float64 `wire:"range=-1000..1000,step=1/16"`
	Vel [2]float64 `wire:"range=-31..31,step=1/64"`
}

type pitch [7]disc

func readPitches(path string) (frames []pitch, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	table := csv.NewReader(file)
	table.Comment = '#'
	rows, err := table.ReadAll()
	if err != nil {
		return nil, err
	}
	if len(rows) <= 7*len(pitch{}) || len(rows[0]) < 7 {
		return nil, fmt.Errorf("%s needs a header, then at least 7 frames of 7 rows of frame,disc,team,x,y,vx,vy", path)
	}
	for i, row := range rows[1:] {
		if i%len(pitch{}) == 0 {
			frames = append(frames, pitch{})
		}
		d := &frames[len(frames)-1][i%len(pitch{})]
		for column, v := range []*float64{&d.Pos[0], &d.Pos[1], &d.Vel[0], &d.Vel[1]} {
			if *v, err = strconv.ParseFloat(row[3+column], 64); err != nil {
				return nil, err
			}
		}
	}
	return frames, nil
}

func measureDeltas(path string) error {
	frames, err := readPitches(path)
	if err != nil {
		return err
	}
	codec, err := wire.CodecFor[pitch]()
	if err != nil {
		return err
	}
	for _, back := range []int{1, 6} {
		total, size := 0, 0
		for i := back; i < len(frames); i++ {
			var want, got pitch
			whole, err := codec.Append(nil, &frames[i])
			if err != nil {
				return err
			}
			delta, err := codec.AppendDelta(nil, &frames[i-back], &frames[i])
			if err != nil || codec.Unmarshal(whole, &want) != nil || codec.UnmarshalDelta(delta, &frames[i-back], &got) != nil || got != want {
				return fmt.Errorf("frame %d does not survive as a delta", i)
			}
			total, size = total+len(delta), len(whole)
		}
		fmt.Printf("States: %d bytes whole, %.1f as a delta against %d back\n", size, float64(total)/float64(len(frames)-back), back)
	}
	return nil
}

func measureBoards(path string) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var count, total, largest int
	for line := range strings.Lines(string(text)) {
		if strings.HasPrefix(line, "#") || strings.TrimSpace(line) == "" {
			continue
		}
		board, err := chess.Parse(line)
		if err != nil {
			return err
		}
		data, err := wire.Marshal(&board)
		if err != nil {
			return err
		}
		var got chess.Board
		if wire.Unmarshal(data, &got) != nil || got != board {
			return fmt.Errorf("%q does not survive", line)
		}
		count, total, largest = count+1, total+len(data), max(largest, len(data))
	}
	fmt.Printf("Chess: %d boards, mean %.1f bytes, largest %d\n", count, float64(total)/float64(count), largest)
	return nil
}
