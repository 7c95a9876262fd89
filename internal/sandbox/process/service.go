package process

import (
	"fmt"
	"path/filepath"
	"sync"
	"time"
)

// Service is a program that should be running between Start and Stop. It is safe for concurrent use.
type Service struct {
	// Spec describes the program.
	Spec Spec
	// OnCrash is told of every exit that Stop did not cause.
	OnCrash func(error)
	// RestartAfter is the pause between a crash and the next start. Zero leaves the program down.
	RestartAfter time.Duration

	mu      sync.Mutex
	current *Process // nil while stopped
}

// Start starts the program unless it has been started already.
func (s *Service) Start() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current != nil {
		return nil
	}
	return s.launch()
}

// Stop ends the program, by force once grace has passed, and keeps it down. A grace of zero is a crash
// from the program's point of view.
func (s *Service) Stop(grace time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.current == nil:
	case grace == 0:
		s.current.Kill()
	default:
		s.current.Stop(grace)
	}
	s.current = nil
}

func (s *Service) launch() (err error) {
	if s.current, err = Start(s.Spec); err == nil {
		go s.watch(s.current)
	}
	return err
}

func (s *Service) watch(p *Process) {
	<-p.Done()
	s.ifCurrent(p, func() {
		s.OnCrash(fmt.Errorf("%s ended (%s); the end of %s:\n%s",
			filepath.Base(s.Spec.Path), p.cmd.ProcessState, s.Spec.Log, Tail(s.Spec.Log, 15)))
	})
	if s.RestartAfter == 0 {
		return
	}
	time.Sleep(s.RestartAfter)
	s.ifCurrent(p, func() {
		if err := s.launch(); err != nil {
			s.OnCrash(err)
		}
	})
}

func (s *Service) ifCurrent(p *Process, do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current == p {
		do()
	}
}
