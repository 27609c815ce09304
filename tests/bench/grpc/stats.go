package main

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"
)

// A report has the members of `keel bench --json` that the benchmark reads.
type report struct {
	Messages  int              `json:"messages"`
	Seconds   float64          `json:"seconds"`
	LatencyUs map[string]int64 `json:"latency_us"`
	Refused   []refusalCount   `json:"refused"`
}

type refusalCount struct {
	Code   int    `json:"code"`
	Count  int    `json:"count"`
	Remark string `json:"remark"` // Of the first one.
}

// A runStats collects what the goroutines of one run see.
type runStats struct {
	began time.Time

	mutex     sync.Mutex
	messages  int
	latencies []time.Duration
	refused   []refusalCount
	failure   error
}

func newRunStats() *runStats {
	return &runStats{began: time.Now(), refused: []refusalCount{}}
}

// running is false once a call has failed or the time is up.
func (t *runStats) running(limit time.Duration) bool {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.failure == nil && time.Since(t.began) < limit
}

// count takes the outcome of the call that completes a message.
func (t *runStats) count(err error) {
	if err != nil {
		t.countError(err)
		return
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.messages++
}

func (t *runStats) countError(err error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	var r refusal
	if !errors.As(err, &r) {
		if t.failure == nil {
			t.failure = err
		}
		return
	}
	for i := range t.refused {
		if t.refused[i].Code == int(r.code) {
			t.refused[i].Count++
			return
		}
	}
	t.refused = append(t.refused, refusalCount{int(r.code), 1, r.message})
}

func (t *runStats) timeCall(began time.Time) {
	latency := time.Since(began)
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.latencies = append(t.latencies, latency)
}

// report is for after the goroutines have ended.
func (t *runStats) report() (report, error) {
	seconds := time.Since(t.began).Seconds()
	if t.failure != nil {
		return report{}, t.failure
	}
	if t.messages == 0 {
		return report{}, fmt.Errorf("no message got through; refused: %+v", t.refused)
	}
	slices.Sort(t.latencies)
	perMille := func(rank int) int64 { return t.latencies[len(t.latencies)*rank/1000].Microseconds() }
	latency := map[string]int64{"p50": perMille(500), "p99": perMille(990), "p99.9": perMille(999)}
	return report{t.messages, seconds, latency, t.refused}, nil
}

// inParallel runs work(0) to work(count-1) side by side, and waits for them all.
func inParallel(count int, work func(index int)) {
	var group sync.WaitGroup
	group.Add(count)
	for index := range count {
		go func() {
			defer group.Done()
			work(index)
		}()
	}
	group.Wait()
}
