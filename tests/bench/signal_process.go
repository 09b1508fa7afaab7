//go:build !js

package main

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"time"
)

// signalProcess is a server under measurement, on loopback.
type signalProcess struct {
	cmd     *exec.Cmd
	address string
	started time.Time
	err     error // from reading its usage
}

func startSignalProcess(command func(port string) *exec.Cmd) (*signalProcess, error) {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	free.Close()
	p := &signalProcess{started: time.Now(), address: free.Addr().String(), cmd: command(fmt.Sprint(free.Addr().(*net.TCPAddr).Port))}
	p.cmd.Stderr = os.Stderr
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	for deadline := time.Now().Add(20 * time.Second); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if conn, err := net.Dial("tcp", p.address); err == nil {
			return p, conn.Close()
		}
	}
	p.stop()
	return nil, errors.New("it did not start listening")
}

func (p *signalProcess) stop() {
	_ = p.cmd.Process.Kill() // it may have ended already
	_ = p.cmd.Wait()
}

type processUsage struct {
	cpu         time.Duration // user and system, of all threads
	wall        time.Duration
	residentKiB int
}

func (u processUsage) plus(v processUsage) processUsage {
	return processUsage{u.cpu + v.cpu, u.wall + v.wall, u.residentKiB + v.residentKiB}
}

func (u processUsage) minus(v processUsage) processUsage {
	return u.plus(processUsage{-v.cpu, -v.wall, -v.residentKiB})
}

func (p *signalProcess) usage() processUsage {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", p.cmd.Process.Pid))
	// The command's name may hold spaces. After it comes field 3.
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	var user, system, pages int
	if err == nil {
		_, err = fmt.Sscan(fields[14-3]+" "+fields[15-3]+" "+fields[24-3], &user, &system, &pages)
	}
	if err != nil {
		p.err = fmt.Errorf("this benchmark reads Linux's /proc: %w", err)
	}
	const clockTick = 10 * time.Millisecond
	return processUsage{time.Duration(user+system) * clockTick, time.Since(p.started), pages * os.Getpagesize() / 1024}
}
