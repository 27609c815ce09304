// [filter.my_plugin] delivers the messages in which one property has one value. A client asks for
// it with the SQL92 expression "my_plugin: region=eu". <keel/filter.h> has the rules.
package main

import (
	"errors"
	"strings"
)

type filter struct {
	name, value string
}

// compile runs once for each expression, so slow work belongs here.
func compile(expression string) (*filter, error) {
	name, value, found := strings.Cut(expression, "=")
	if !found {
		return nil, errors.New("write NAME=VALUE, as in region=eu")
	}
	return &filter{name, value}, nil
}

// matches runs for each message, on one of this plugin's own threads. It must return within 3 s.
// An error or a panic leaves the message in its queue.
func (f *filter) matches(m message) (bool, error) {
	value, found := m.property(f.name)
	return found && value == f.value, nil
}
