package main

import (
	"strconv"
	"strings"
)

// numbers is a flag that takes a list such as 50,300.
type numbers []int

func numbersFlag(name string, defaults numbers, usage string) *numbers {
	flags.Var(&defaults, name, usage)
	return &defaults
}

// at returns the last number for any position past the end.
func (n *numbers) at(i int) int { return (*n)[min(i, len(*n)-1)] }

func (n *numbers) String() string {
	texts := make([]string, len(*n))
	for i, number := range *n {
		texts[i] = strconv.Itoa(number)
	}
	return strings.Join(texts, ",")
}

func (n *numbers) Set(list string) error {
	*n = nil
	for text := range strings.SplitSeq(list, ",") {
		number, err := strconv.Atoi(text)
		if err != nil {
			return err
		}
		*n = append(*n, number)
	}
	return nil
}
