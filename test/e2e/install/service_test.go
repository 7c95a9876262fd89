package install_test

import (
	"io"
	"math/rand/v2"
	"net"
	"slices"
	"sync"
)

// service stands for kube-proxy. A new connection goes to any Ready pod, and one that is open stays with its pod.
type service struct {
	net.Listener

	mu        sync.Mutex
	endpoints []string
}

func (s *service) add(endpoint string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.endpoints = append(s.endpoints, endpoint)
}

func (s *service) remove(endpoint string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.endpoints = slices.DeleteFunc(s.endpoints, func(e string) bool { return e == endpoint })
}

func (s *service) pick() (string, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.endpoints) == 0 {
		return "", false
	}
	return s.endpoints[rand.N(len(s.endpoints))], true
}

func (s *service) serve() {
	for {
		caller, err := s.Accept()
		if err != nil {
			return
		}
		go s.forward(caller)
	}
}

// forward tries one pod only, and drops the caller on any error.
func (s *service) forward(caller net.Conn) {
	defer caller.Close()
	endpoint, found := s.pick()
	if !found {
		return
	}
	pod, err := net.Dial("tcp", endpoint)
	if err != nil {
		return
	}
	go func() {
		defer pod.Close()
		_, _ = io.Copy(pod, caller)
	}()
	_, _ = io.Copy(caller, pod)
}
