package hive

import (
	"fmt"
	"regexp"
)

// folders matches key=value in a path or a URL. A key ends in what it partitions by or in a hash,
// or was cut to length. A value has no space, quote, colon or slash, since those are escaped.
var folders = regexp.MustCompile(fmt.Sprintf(`((?:value|year|month|day|hour|_[0-9a-f]{6}|\w{%d})(?:=|%%3D))[^/":?\s]+`, maxKeyBytes))

// HideValues takes the values of partitions, which come from records, out of the text of *err.
func HideValues(err *error) {
	if *err != nil {
		*err = hidden{*err}
	}
}

type hidden struct{ error }

func (h hidden) Unwrap() error { return h.error }

func (h hidden) Error() string { return folders.ReplaceAllString(h.error.Error(), "$1[hidden]") }
