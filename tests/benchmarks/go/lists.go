// collector/lists.cpp in Go, for its collector's pauses. It gives the same answer.
package main

import (
	"fmt"
	"os"
	"time"
	"unsafe"
)

const (
	fullLists            = 1 << 20
	nodesInList          = 16
	shortLivedLists      = 8
	turnovers            = 2
	stepsPerClockReading = 16
)

type node struct {
	next  *node
	stamp uint64
}

type sizedNode[Padding any] struct {
	node
	padding Padding
}

func makeSized[Padding any](next *node, stamp uint64) *node {
	return (*node)(unsafe.Pointer(&sizedNode[Padding]{node: node{next, stamp}}))
}

func makeNode(next *node, stamp, dice uint64) *node {
	switch {
	case dice%8 < 3:
		return makeSized[[16]byte](next, stamp)
	case dice%8 < 5:
		return makeSized[[32]byte](next, stamp)
	case dice%8 < 7:
		return makeSized[[80]byte](next, stamp)
	}
	return makeSized[[112]byte](next, stamp)
}

var randomState uint64

// SplitMix64.
func random() uint64 {
	randomState += 0x9e3779b97f4a7c15
	bits := randomState
	bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9
	bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb
	return bits ^ (bits >> 31)
}

//go:noinline
func build(stamp uint64) *node {
	var list *node
	for count, dice := 0, random(); count < nodesInList; count, dice = count+1, dice/8 {
		list = makeNode(list, stamp, dice)
	}
	return list
}

func read(list *node) uint64 {
	stamp, count := list.stamp, 0
	for ; list != nil && list.stamp == stamp; list = list.next {
		count++
	}
	if count != nodesInList || list != nil {
		fmt.Fprintln(os.Stderr, "does not hold: a list is intact")
		os.Exit(1)
	}
	return stamp
}

func main() {
	table := make([]*node, fullLists)
	var answer uint64
	var longest time.Duration
	last := time.Now()
	for step := uint64(0); step < fullLists*(1+turnovers); step++ {
		if step < fullLists {
			table[step] = build(step)
		} else {
			for each := uint64(0); each < shortLivedLists; each++ {
				answer += read(build(each))
			}
			slot := &table[random()%fullLists]
			answer += read(*slot)
			*slot = build(step)
		}
		if (step+1)%stepsPerClockReading == 0 {
			now := time.Now()
			if gap := now.Sub(last); gap > longest {
				longest = gap
			}
			last = now
		}
	}
	fmt.Printf("{\"answer\": %d, \"pause\": %.6f}\n", answer, longest.Seconds())
}
